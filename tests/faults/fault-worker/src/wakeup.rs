//! Faults at the instant when zklock wakes a caller.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};

use tokio::sync::Notify;
use zklock::Mutex;

use crate::record::Call;

struct OnWake<F>(F);

impl<F: Fn()> Wake for OnWake<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

/// Polls a new acquire until it waits. `on_wake` then runs on the I/O thread, which brings the grant.
fn start_acquire(mutex: &Mutex, on_wake: impl Fn() + Send + Sync + 'static) -> Pin<Box<impl Future>> {
    let waker = Waker::from(Arc::new(OnWake(on_wake)));
    loop {
        let mut acquire = Box::pin(mutex.acquire());
        // A free lock can come within the first poll, if this thread is slow.
        if acquire.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            return acquire;
        }
    }
}

/// Drops an acquire that has been granted, and has not been polled since.
pub async fn cancel_at_grant(call: Call) {
    let woken = Arc::new(Notify::new());
    let waker = woken.clone();
    let acquire = start_acquire(&call.mutex, move || waker.notify_one());
    woken.notified().await;
    drop(acquire);
    call.end("Cancelled");
}

/// Keeps the I/O thread inside a waker until the result is dropped, while all other threads run on.
pub fn starve_io_thread(free_lock: Mutex) -> mpsc::Sender<()> {
    let (feed, fed) = mpsc::channel();
    let fed = std::sync::Mutex::new(fed);
    tokio::spawn(async move {
        let _acquire = start_acquire(&free_lock, move || {
            println!("starved");
            let _ = fed.lock().expect("nothing panics with it").recv();
        });
        std::future::pending::<()>().await;
    });
    feed
}
