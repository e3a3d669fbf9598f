//! The calls and guards of one JavaScript thread, by number.
//!
//! Numbers cost far less than wrapped objects, and the collector can release nothing through them.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use zklock::Result;
use zklock::embed::{KeptGuard, Pending, Wakeups};

/// Never 0 and never reused.
pub type Id = i64;

/// What a call can end with.
pub enum Outcome {
    Client(zklock::Client),
    /// Still a [`zklock::Guard`], so that cancelling the call releases it.
    Grant(zklock::Guard),
    Contenders(Vec<zklock::Contender>),
    Fired(bool),
    Nothing,
}

pub struct Tables {
    pub wakeups: Wakeups,
    last_id: Cell<Id>,
    calls: RefCell<HashMap<Id, Pending<Outcome>>>,
    guards: RefCell<HashMap<Id, KeptGuard>>,
}

impl Tables {
    pub fn new(wakeups: Wakeups) -> Self {
        Self { wakeups, last_id: Cell::new(0), calls: RefCell::default(), guards: RefCell::default() }
    }

    fn next_id(&self) -> Id {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }

    pub fn start(&self, call: impl Future<Output = Result<Outcome>> + Send + 'static) -> Id {
        let id = self.next_id();
        self.calls.borrow_mut().insert(id, Pending::new(call));
        id
    }

    /// `None` until the call has ended, which posts its id.
    pub fn take(&self, call: Id) -> Option<Result<Outcome>> {
        let mut calls = self.calls.borrow_mut();
        let result = calls.get(&call)?.take(&self.wakeups.waker(call as u64))?;
        calls.remove(&call);
        Some(result)
    }

    pub fn cancel(&self, call: Id) {
        self.calls.borrow_mut().remove(&call);
    }

    pub fn keep(&self, guard: KeptGuard) -> Id {
        let id = self.next_id();
        self.guards.borrow_mut().insert(id, guard);
        id
    }

    /// `None` once the guard is released.
    pub fn guard<T>(&self, guard: Id, read: impl FnOnce(&KeptGuard) -> T) -> Option<T> {
        self.guards.borrow().get(&guard).map(read)
    }

    pub fn remove_guard(&self, guard: Id) -> Option<KeptGuard> {
        self.guards.borrow_mut().remove(&guard)
    }

    /// Cancels every call and releases every guard, without waiting. Sessions end as their clients drop.
    pub fn give_up_all(&self) {
        self.calls.take();
        self.guards.take().values().for_each(|guard| drop(guard.release()));
    }
}
