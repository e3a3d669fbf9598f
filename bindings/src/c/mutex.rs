use std::ffi::{CString, c_char};
use std::time::Duration;

use zklock::{Mutex, Result, embed};

use super::boundary::{c_string, give, millis, required, run, text, with};
use super::code::zklock_code;
use super::guard::zklock_guard;
use super::owner::{zklock_owner, zklock_owner_of_thread};

/// A timeout that never runs out.
pub const ZKLOCK_FOREVER: i64 = 0x7fff_ffff_ffff_ffff;

/// A fair, reentrant lock on one path.
pub struct zklock_mutex {
    pub(super) mutex: Mutex,
    path: CString,
}

impl zklock_mutex {
    pub(super) fn new(mutex: Mutex) -> Self {
        Self { path: c_string(mutex.path()), mutex }
    }
}

pub(super) fn timeout(timeout_ms: i64) -> Result<Option<Duration>> {
    (timeout_ms != ZKLOCK_FOREVER).then(|| millis("the timeout", timeout_ms)).transpose()
}

fn acquire(mutex: Option<&zklock_mutex>, owner: zklock_owner, timeout_ms: i64) -> Result<zklock_guard> {
    let (mutex, owner, timeout) = (&required("mutex", mutex)?.mutex, owner.checked()?, timeout(timeout_ms)?);
    embed::reenter(mutex, owner)
        .unwrap_or_else(|| embed::acquire(mutex, owner, timeout).wait().map(Into::into))
        .map(zklock_guard::new)
}

/// The text that others see for this mutex's nodes, up to 4 KiB. The default is the host, process id and
/// program name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_mutex_set_identifier(
    mutex: Option<&mut zklock_mutex>,
    identifier: *const c_char,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || {
        let mutex = &mut required("mutex", mutex)?.mutex;
        // SAFETY: the caller passes a C string, which is copied.
        *mutex = mutex.clone().with_identifier(unsafe { text("identifier", identifier) }?)?;
        Ok(())
    })
}

/// Makes an acquire fail with `ZKLOCK_QUEUE_FULL` if it finds `limit` in the queue, holder included.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_set_max_contenders(
    mutex: Option<&mut zklock_mutex>,
    limit: u32,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || {
        let mutex = &mut required("mutex", mutex)?.mutex;
        *mutex = mutex.clone().with_max_contenders(limit as usize)?;
        Ok(())
    })
}

/// The path, in the form "/a/b". It lives as long as `mutex`.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_path(mutex: Option<&zklock_mutex>) -> *const c_char {
    with(mutex, |mutex| mutex.path.as_ptr())
}

/// Waits for the lock, through outages until the retries are spent. A thread that holds it re-enters.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_acquire(
    mutex: Option<&zklock_mutex>,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    zklock_mutex_acquire_timeout(mutex, ZKLOCK_FOREVER, guard, message)
}

/// Waits at most `timeout_ms`, though the first look at the queue may take up to 2 s.
///
/// Fails with `ZKLOCK_TIMEOUT` if somebody is still ahead, and with `ZKLOCK_UNAVAILABLE` if the server could
/// not be asked.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_acquire_timeout(
    mutex: Option<&zklock_mutex>,
    timeout_ms: i64,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    zklock_mutex_acquire_as(mutex, zklock_owner_of_thread(), timeout_ms, guard, message)
}

/// As `zklock_mutex_acquire_timeout`, for `owner` in place of the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_acquire_as(
    mutex: Option<&zklock_mutex>,
    owner: zklock_owner,
    timeout_ms: i64,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || give("guard", guard, || acquire(mutex, owner, timeout_ms).map(Some)))
}

/// Takes the lock if nobody is ahead. If somebody is, or the queue is full, that is no failure: the code is
/// `ZKLOCK_OK`, `*acquired` is false and `*guard` is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_try_acquire(
    mutex: Option<&zklock_mutex>,
    acquired: Option<&mut bool>,
    guard: Option<&mut *mut zklock_guard>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let acquired = acquired.map(|acquired| {
        *acquired = false;
        acquired
    });
    let attempt = || {
        let acquired = required("acquired", acquired)?;
        let result = acquire(mutex, zklock_owner_of_thread(), 0);
        *acquired = result.is_ok();
        result.map(Some).or_else(|error| if error.is_busy() { Ok(None) } else { Err(error) })
    };
    run(message, || give("guard", guard, attempt))
}

/// Releases the calling thread's latest acquire, as `zklock_guard_release` on its guard would.
///
/// Fails with `ZKLOCK_NOT_OWNER` if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_release(
    mutex: Option<&zklock_mutex>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    zklock_mutex_release_as(mutex, zklock_owner_of_thread(), message)
}

/// As `zklock_mutex_release`, for `owner` in place of the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_release_as(
    mutex: Option<&zklock_mutex>,
    owner: zklock_owner,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    run(message, || {
        embed::release(&embed::guard_of(&required("mutex", mutex)?.mutex, owner.checked()?)?).wait()
    })
}

/// Frees the handle. It releases nothing.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_free(mutex: Option<Box<zklock_mutex>>) {
    with(mutex, drop);
}
