//! `libzklock`: one library with the exports for C, for Java and for uniffi's languages.

mod c;
mod foreign;
mod java;

uniffi::setup_scaffolding!("zklock");
