//! What a binding to another language needs, so that it has nothing to do but translate.
//!
//! Any call that waits becomes a [`Pending`]. The host language waits in its own way, on a [`Wakeups`]
//! descriptor or in slices, and then takes the result on its own thread. Rust never calls into the host.

mod pending;
mod wakeups;

use std::time::Duration;

pub use pending::Pending;
pub use wakeups::Wakeups;

pub use crate::guard::KeptGuard;
use crate::runtime::process;
use crate::{Error, ErrorKind, Guard, Mutex, Owner, Result};

/// Starts an acquire for `owner`. A re-entry is ready at once.
///
/// The grant belongs to Rust until it is taken: cancelling or dropping the handle before that releases it.
/// Turn the guard into a [`KeptGuard`] once nothing can keep it from reaching the caller.
pub fn acquire(mutex: &Mutex, owner: Owner, timeout: Option<Duration>) -> Pending<Guard> {
    let mutex = mutex.clone();
    Pending::new(async move { mutex.acquire_as(owner, timeout).await })
}

/// Re-enters if `owner` holds the lock, without the cost of a [`Pending`]. `None` means: call [`acquire`].
pub fn reenter(mutex: &Mutex, owner: Owner) -> Option<Result<KeptGuard>> {
    Some(mutex.reenter(owner)?.map(KeptGuard::from))
}

/// Releases one guard, at the call. The handle is ready at once unless the server has to confirm.
/// Dropping it does not stop the release.
pub fn release(guard: &KeptGuard) -> Pending<()> {
    Pending::new(guard.release())
}

/// The guard of the owner's latest acquire that is not yet released, be it held or lost. Releasing it is
/// how a lock is released by owner.
///
/// # Errors
/// `NotOwner` if there is none.
pub fn guard_of(mutex: &Mutex, owner: Owner) -> Result<KeptGuard> {
    let shared = mutex.client.shared_at_rest()?;
    std::iter::successors(Some(&shared), |shared| shared.inherited.as_ref())
        .find_map(|shared| shared.holds.innermost(mutex.path(), owner, shared.is_inherited()))
        .ok_or_else(|| Error::new(ErrorKind::NotOwner, format!("the caller does not hold {}", mutex.path())))
}

/// The owners that hold or wait for this lock through its client, in no order.
pub fn owners(mutex: &Mutex) -> Vec<Owner> {
    mutex.client.peek(|shared| shared.read(|session| session.owners(mutex.path()))).unwrap_or_default()
}

/// Reads a time span given in seconds. A huge one means forever. `what` names it in the error.
///
/// # Errors
/// `InvalidArgument` if it is negative or NaN.
pub fn duration(what: &str, seconds: f64) -> Result<Duration> {
    if seconds >= 0.0 {
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    } else {
        Err(Error::invalid(format!("{what} must not be negative or NaN")))
    }
}

/// Changes in the child at every fork. A binding's own threads and [`Wakeups`] must then be made anew.
pub fn process_epoch() -> u32 {
    process::hook_fork_and_exit();
    process::epoch()
}

/// Makes the C library's `exit` close clients that hold locks too, which frees those at once.
///
/// By default only clients that hold nothing are closed, since other threads may still be working under a
/// lock. Call this from a runtime that stops its users' code before it calls `exit`.
pub fn free_held_locks_at_exit() {
    process::free_held_locks_at_exit();
}

/// Closes every client of this process and waits for the servers, 2 s at most. It is for a runtime whose
/// code has stopped and that is about to leave without calling `exit`.
pub fn close_all_clients() {
    process::close_clients(true);
}
