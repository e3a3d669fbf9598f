//! The addon behind the Node.js package in `node/lib`, whose `native.ts` has these types as JavaScript sees
//! them.
//!
//! A call that waits returns a number, which [`Host::take`] turns into its result. Errors are returned as
//! values, so that JavaScript builds each one once, with the caller's stack.

mod client;
mod host;
mod options;
mod tables;
mod values;

pub use client::{Client, Mutex};
pub use host::Host;
