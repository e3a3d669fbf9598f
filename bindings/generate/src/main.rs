//! Generates the C header and the uniffi bindings. It runs in the root of the checkout.

use std::error::Error;

use uniffi_bindgen::bindings::{GenerateOptions, TargetLanguage, generate};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [what, file] if what == "header" => {
            let config = cbindgen::Config::from_file("bindings/cbindgen.toml")?;
            let builder = cbindgen::Builder::new().with_config(config).with_src("bindings/src/c/mod.rs");
            builder.generate()?.write_to_file(file);
        }
        [what, library, folder] if what == "uniffi" => generate(GenerateOptions {
            languages: vec![TargetLanguage::Ruby, TargetLanguage::Kotlin],
            source: library.into(),
            out_dir: folder.into(),
            config_override: Some("bindings/uniffi.toml".into()),
            ..GenerateOptions::default()
        })?,
        _ => return Err("usage: zklock-generate header FILE | uniffi LIBRARY FOLDER".into()),
    }
    Ok(())
}
