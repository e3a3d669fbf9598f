//! Sets the linker's flags for an addon, among them the one that keeps it loaded after a worker ends.

fn main() {
    napi_build::setup();
}
