//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Before 1.0 every minor version may change the ABI. make/c.mk reads the name back from the library.
    let abi = match env!("CARGO_PKG_VERSION_MAJOR") {
        "0" => concat!("0.", env!("CARGO_PKG_VERSION_MINOR")),
        major => major,
    };
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libzklock.so.{abi}");
    // The I/O thread and the fork and exit hooks would outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
