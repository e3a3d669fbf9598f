//! A single-threaded tokio runtime beside the thread that reads commands.

use tokio::runtime::{Builder, Handle};

use crate::Result;

/// zookeeper-client asks this for a place to run its connections.
struct OnTokio;

impl spawns_core::Spawn for OnTokio {
    fn spawn(&self, task: spawns_core::Task) {
        tokio::spawn(Box::into_pin(task.future));
    }
}

pub fn start() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::spawn(move || {
        let _scope = spawns_core::enter(&OnTokio);
        runtime.block_on(std::future::pending::<()>());
    });
    Ok(handle)
}
