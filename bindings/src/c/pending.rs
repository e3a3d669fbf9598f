use std::ffi::{c_char, c_int};
use std::os::fd::{AsFd, AsRawFd};
use std::task::Waker;

use zklock::embed::{self, Pending, Wakeups};
use zklock::{Guard, Result};

use super::boundary::{give, required, run, with};
use super::code::zklock_code;
use super::guard::zklock_guard;
use super::mutex::{timeout, zklock_mutex};
use super::owner::zklock_owner;

/// An acquire that is under way. One thread at a time takes or waits for its result, which is given once.
/// Until then a grant belongs to the library, and cancelling or freeing releases it.
pub struct zklock_pending {
    pending: Pending<Guard>,
    wakeups: Option<Wakeups>,
}

impl zklock_pending {
    fn take(&self) -> Option<Result<Guard>> {
        let Some(wakeups) = &self.wakeups else { return self.pending.take(Waker::noop()) };
        wakeups.drain();
        self.pending.take(&wakeups.waker(0))
    }

    /// Only an attempt to take the result asks for a wake-up, so one that is there already is put back.
    fn arm(mut self) -> Self {
        if let Some(wakeups) = &self.wakeups
            && let Some(result) = self.take()
        {
            wakeups.post(0);
            self.pending = Pending::new(async { result });
        }
        self
    }
}

/// Starts an acquire for `owner` and returns at once. `timeout_ms` may be `ZKLOCK_FOREVER`. An event loop
/// needs a new owner for each job, or its jobs would re-enter each other's locks.
///
/// Unless `fd` is NULL, it gets a descriptor that is readable when `zklock_pending_take` is worth calling.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_start_acquire(
    mutex: Option<&zklock_mutex>,
    owner: zklock_owner,
    timeout_ms: i64,
    fd: Option<&mut c_int>,
    pending: Option<&mut *mut zklock_pending>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let fd = fd.map(|fd| {
        *fd = -1;
        fd
    });
    let start = || {
        let mutex = &required("mutex", mutex)?.mutex;
        let (owner, timeout) = (owner.checked()?, timeout(timeout_ms)?);
        let wakeups = fd.map(|fd| Wakeups::new().inspect(|wakeups| *fd = wakeups.as_fd().as_raw_fd()));
        let wakeups = wakeups.transpose()?;
        Ok(Some(zklock_pending { pending: embed::acquire(mutex, owner, timeout), wakeups }.arm()))
    };
    run(message, || give("pending", pending, start))
}

/// Blocks until the acquire ends, and gives its result.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_pending_wait(
    pending: Option<&zklock_pending>,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let wait = || Ok(Some(zklock_guard::new(required("pending", pending)?.pending.wait()?.into())));
    run(message, || give("guard", guard, wait))
}

/// Gives the result if the acquire has ended, and `ZKLOCK_NOT_READY` if not. It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_pending_take(
    pending: Option<&zklock_pending>,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let mut is_running = false;
    let take = || {
        let result = required("pending", pending)?.take();
        is_running = result.is_none();
        Ok(result.transpose()?.map(|guard| zklock_guard::new(guard.into())))
    };
    let code = run(message, || give("guard", guard, take));
    if is_running { zklock_code::ZKLOCK_NOT_READY } else { code }
}

/// Leaves the queue and makes the result `ZKLOCK_CANCELLED`, waking the thread that waits for it.
/// It does nothing once the result has been given.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_pending_cancel(pending: Option<&zklock_pending>) {
    with(pending, |pending| pending.pending.cancel());
}

/// Cancels, and frees the handle.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_pending_free(pending: Option<Box<zklock_pending>>) {
    with(pending, drop);
}
