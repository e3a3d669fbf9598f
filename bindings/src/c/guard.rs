use std::ffi::{c_char, c_int};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use zklock::Result;
use zklock::embed::{self, KeptGuard, Wakeups};

use super::boundary::{required, run, with};
use super::code::zklock_code;
use super::owner::zklock_owner;

/// One acquire of a lock. Release it, then free it.
pub struct zklock_guard {
    guard: KeptGuard,
    lost: Signal,
    revoke: Signal,
}

/// A descriptor, opened at first use, that becomes readable and stays so.
type Signal = OnceLock<Arc<Wakeups>>;
type Callback = Box<dyn FnOnce() + Send>;

impl zklock_guard {
    pub(super) fn new(guard: KeptGuard) -> Self {
        Self { guard, lost: Signal::new(), revoke: Signal::new() }
    }

    fn loss(&self) -> Result<()> {
        self.guard.loss().map_or(Ok(()), Err)
    }
}

fn give_descriptor(
    guard: Option<&zklock_guard>,
    fd: Option<&mut c_int>,
    signal: fn(&zklock_guard) -> &Signal,
    subscribe: fn(&KeptGuard, Callback),
) -> Result<()> {
    let fd = required("fd", fd)?;
    *fd = -1;
    let guard = required("guard", guard)?;
    let signal = signal(guard);
    if signal.get().is_none() {
        let wakeups = Arc::new(Wakeups::new()?);
        // Weak, so that the descriptor closes with the handle.
        let weak = Arc::downgrade(&wakeups);
        if signal.set(wakeups).is_ok() {
            subscribe(&guard.guard, Box::new(move || weak.upgrade().map_or((), |wakeups| wakeups.post(0))));
        }
    }
    *fd = signal.wait().as_fd().as_raw_fd();
    Ok(())
}

/// The fencing token: larger than that of every earlier grant on this path. Have the resource refuse a
/// smaller one than it has seen, and a holder that was paused can do no harm.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_token(guard: Option<&zklock_guard>) -> i64 {
    with(guard, |guard| guard.guard.token())
}

/// Who holds the lock. Pass it to `zklock_mutex_acquire_as` to re-enter.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_owner(guard: Option<&zklock_guard>) -> zklock_owner {
    zklock_owner { id: with(guard, |guard| guard.guard.owner().to_raw()) }
}

/// False before anyone else can be granted the lock, and once this guard is released. It sends nothing, and
/// never turns true again.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_is_held(guard: Option<&zklock_guard>) -> bool {
    with(guard, |guard| guard.guard.is_held())
}

/// Gives `ZKLOCK_LOCK_LOST`, with the cause as its message, if the lock has been lost.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_loss(
    guard: Option<&zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || required("guard", guard)?.loss())
}

/// Gives a descriptor that is readable from the moment the lock is lost. A release is no loss.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_loss_fd(
    guard: Option<&zklock_guard>,
    fd: Option<&mut c_int>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || give_descriptor(guard, fd, |guard| &guard.lost, KeptGuard::on_lost))
}

/// Whether someone has asked for the lock back. The request releases nothing.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_is_revoke_requested(guard: Option<&zklock_guard>) -> bool {
    with(guard, |guard| guard.guard.is_revoke_requested())
}

/// Gives a descriptor that is readable from the moment someone asks for the lock back.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_revoke_fd(
    guard: Option<&zklock_guard>,
    fd: Option<&mut c_int>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || give_descriptor(guard, fd, |guard| &guard.revoke, KeptGuard::on_revoke))
}

/// Releases this acquire; a second call does nothing. The owner's last release waits until the node is
/// gone, or for 2 s while the deletion goes on in the background.
///
/// Gives `ZKLOCK_LOCK_LOST` if the lock was lost. The release still counts.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_release(
    guard: Option<&zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || embed::release(&required("guard", guard)?.guard).wait())
}

/// As `zklock_guard_release`, but never blocks, so it misses a loss that only the server's answer would show.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_release_nowait(
    guard: Option<&zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || {
        let guard = required("guard", guard)?;
        embed::release(&guard.guard).take(Waker::noop()).unwrap_or_else(|| guard.loss())
    })
}

/// Frees the handle. It releases nothing: `zklock_mutex_release` still can.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_guard_free(guard: Option<Box<zklock_guard>>) {
    with(guard, drop);
}
