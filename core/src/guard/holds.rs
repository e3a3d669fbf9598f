//! Re-entry (P3): who holds what on one client, and how many times.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use foldhash::HashMap;

use super::{Guard, KeptGuard};
use crate::clock::Time;
use crate::protocol::{Path, Ticket};
use crate::runtime::{Shared, lock, process};
use crate::{Error, Owner, Result};

const INHERITED: &str = "it belongs to the parent process";

thread_local! {
    static LATEST: RefCell<Weak<Hold>> = const { RefCell::new(Weak::new()) };
}

/// One grant, entered once or more by its owner.
pub(super) struct Hold {
    pub shared: Weak<Shared>,
    pub ticket: Arc<Ticket>,
    pub token: i64,
    epoch: u32,
    levels: Mutex<Levels>,
}

/// Each acquire has a number of its own, so that releasing one guard twice counts once.
pub(super) struct Levels {
    pub open: Vec<u64>,
    last: u64,
}

impl Hold {
    pub fn is_inherited(&self) -> bool {
        self.epoch != process::epoch()
    }

    /// `None` only in a forked child, if another thread had them at the fork.
    pub fn levels(&self) -> Option<MutexGuard<'_, Levels>> {
        if self.is_inherited() { self.levels.try_lock().ok() } else { Some(lock(&self.levels)) }
    }

    fn reenter(self: Arc<Self>) -> Option<Result<Guard>> {
        let mut levels = lock(&self.levels);
        // The last level may have been released since the hold was found.
        levels.open.last()?;
        if let Some(error) = self.loss() {
            return Some(Err(error));
        }
        levels.last += 1;
        let level = levels.last;
        levels.open.push(level);
        drop(levels);
        Some(Ok(Guard(Some(KeptGuard { hold: self, level }))))
    }

    pub fn loss(&self) -> Option<Error> {
        let cause = if self.is_inherited() { Some(INHERITED) } else { self.ticket.loss(Time::now()) };
        cause.map(|cause| Error::lost(&self.ticket.wish.path, cause))
    }
}

/// A path has more than one hold only while lost ones await their release.
#[derive(Default)]
pub(crate) struct Holds(Mutex<HashMap<Path, Vec<Arc<Hold>>>>);

impl Holds {
    pub fn enter(&self, shared: &Arc<Shared>, ticket: Arc<Ticket>, token: i64) -> Guard {
        let levels = Mutex::new(Levels { open: vec![0], last: 0 });
        let hold =
            Arc::new(Hold { shared: Arc::downgrade(shared), ticket, token, epoch: shared.epoch, levels });
        lock(&self.0).entry(hold.ticket.wish.path.clone()).or_default().push(hold.clone());
        Guard(Some(KeptGuard { hold, level: 0 }))
    }

    /// `None` if `owner` does not hold `path`.
    pub fn reenter(&self, path: &str, owner: Owner) -> Option<Result<Guard>> {
        let hold = find(&lock(&self.0), path, owner)?;
        let _ = LATEST.try_with(|latest| latest.replace(Arc::downgrade(&hold)));
        hold.reenter()
    }

    /// As [`Self::reenter`] without the search, if this thread last re-entered through the same mutex.
    pub fn reenter_latest(path: &Path, owner: Owner) -> Option<Result<Guard>> {
        let hold = LATEST.try_with(|latest| latest.borrow().upgrade()).ok()??;
        let wish = &hold.ticket.wish;
        // Only a mutex and its clones share the allocation of a path, so the client is the same too.
        (Arc::ptr_eq(&wish.path, path) && wish.owner == owner && !hold.is_inherited())
            .then_some(hold)?
            .reenter()
    }

    /// The guard of the owner's latest acquire that is not yet released.
    pub fn innermost(&self, path: &str, owner: Owner, inherited: bool) -> Option<KeptGuard> {
        let hold = find(&*if inherited { self.0.try_lock().ok()? } else { lock(&self.0) }, path, owner)?;
        let level = *hold.levels()?.open.last()?;
        Some(KeptGuard { hold, level })
    }

    pub(super) fn remove(&self, hold: &Arc<Hold>) {
        let (mut holds, path) = (lock(&self.0), &hold.ticket.wish.path);
        if let Some(on_path) = holds.get_mut(path) {
            on_path.retain(|other| !Arc::ptr_eq(other, hold));
            if on_path.is_empty() {
                holds.remove(path);
            }
        }
    }
}

fn find(holds: &HashMap<Path, Vec<Arc<Hold>>>, path: &str, owner: Owner) -> Option<Arc<Hold>> {
    holds.get(path)?.iter().rfind(|hold| hold.ticket.wish.owner == owner).cloned()
}
