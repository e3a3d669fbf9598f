//! Waiting on a thread. It parks the thread and takes no lock, so it works anywhere, after a fork too.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::clock::Time;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn unparker() -> Waker {
    let new = || Waker::from(Arc::new(Unpark(thread::current())));
    thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
    // At exit a thread's locals are already gone.
    WAKER.try_with(Waker::clone).unwrap_or_else(|_| new())
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Some(output) = block_until(Time::NEVER, &mut future) {
            return output;
        }
    }
}

/// `None` if the deadline comes first.
pub(crate) fn block_until<F: Future>(deadline: Time, future: F) -> Option<F::Output> {
    let (mut future, waker) = (pin!(future), unparker());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match deadline {
            Time::NEVER => thread::park(),
            _ => thread::park_timeout(Some(deadline - Time::now()).filter(|left| !left.is_zero())?),
        }
    }
}
