use std::sync::atomic::{AtomicU64, Ordering};

/// Who holds a lock. An owner that holds a path on a client re-enters it; any other owner waits.
///
/// Ids are never reused, as thread ids are, so a new thread cannot inherit a dead one's lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(u64);

impl Owner {
    /// An owner that is different from every other in this process.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// The calling thread's owner.
    pub fn current_thread() -> Self {
        thread_local!(static OWNER: Owner = Owner::unique());
        OWNER.with(|owner| *owner)
    }

    /// The id as a number, never 0, for passing through another language.
    pub fn to_raw(self) -> u64 {
        self.0
    }

    /// The owner whose [`to_raw`](Self::to_raw) gave `id`.
    pub fn from_raw(id: u64) -> Self {
        Self(id)
    }
}
