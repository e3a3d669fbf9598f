//! Getting a node: creates, held back while the parent is missing or its counter is spent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::clock::Time;
use crate::protocol::names::{Attempt, TicketId};
use crate::protocol::world::{Due, World};
use crate::protocol::{Counter, Created, Op, Path, Refusal};

const GATHERING_TIME: Duration = Duration::from_millis(4);
const COUNTER_POLL: Duration = Duration::from_millis(100);

#[derive(Default, PartialEq)]
enum Gate {
    #[default]
    Open,
    MakingParents,
    CounterSpent,
    ResettingCounter,
    /// Between two tries to reset the counter.
    Draining,
}

#[derive(Default)]
pub(super) struct Entrance {
    /// In order of arrival.
    pub unsent: BTreeSet<TicketId>,
    pub creating: BTreeSet<TicketId>,
    /// Unlike `creating`, this counts the creates of callers who have left.
    in_flight: usize,
    gate: Gate,
    gathering_until: Option<Time>,
    /// The last try to reset the counter found others in the queue.
    occupied: bool,
    /// The server never reaps a container that has had no child (P6).
    parent_unused: bool,
}

impl Entrance {
    /// Whether to hold the creates back a moment longer, if that is `worthwhile`, so that more can join them.
    pub fn gathers(&mut self, worthwhile: bool, path: &Path, world: &mut World) -> bool {
        if worthwhile && !self.unsent.is_empty() {
            let start = || world.set_alarm(world.now + GATHERING_TIME, path, Due::Gathered).0;
            let until = *self.gathering_until.get_or_insert_with(start);
            if world.now < until {
                return true;
            }
        }
        self.gathering_until = None;
        false
    }

    pub fn next_to_send(&mut self) -> Option<TicketId> {
        if self.gate == Gate::Open { self.unsent.pop_first() } else { None }
    }

    pub fn create(&mut self, attempt: Attempt, data: Arc<str>, path: &Path, world: &mut World) {
        self.creating.insert(attempt.ticket);
        self.in_flight += 1;
        let (stem, twin_stem) = (world.namer.stem(attempt), world.namer.twin_stem(attempt));
        world.send(path, Op::Create { attempt, stem, twin_stem, data });
    }

    /// Sends what the parent needs once no create is under way.
    pub fn tend(&mut self, path: &Path, world: &mut World) {
        if self.in_flight > 0 {
            return;
        }
        if self.gate == Gate::CounterSpent && !self.unsent.is_empty() {
            self.gate = Gate::ResettingCounter;
            world.send(path, Op::ResetCounter);
        } else if self.gate == Gate::Open && self.parent_unused {
            let nobody = world.next_serial();
            self.create(Attempt { ticket: nobody, round: 0 }, "".into(), path, world);
            self.forget(nobody);
        }
    }

    /// Whether the caller still wants the node.
    pub fn on_created(&mut self, id: TicketId, result: &Result<Created, Refusal>) -> bool {
        self.in_flight -= 1;
        self.parent_unused &= matches!(result, Err(Refusal::NoNode));
        self.creating.remove(&id)
    }

    pub fn make_parents(&mut self, path: &Path, world: &mut World) {
        if self.gate == Gate::Open {
            self.gate = Gate::MakingParents;
            self.parent_unused = true;
            world.send(path, Op::MakeParents);
        }
    }

    pub fn close_for_counter(&mut self) {
        if self.gate == Gate::Open {
            self.gate = Gate::CounterSpent;
        }
    }

    pub fn on_counter(&mut self, counter: Counter, path: &Path, world: &mut World) {
        match counter {
            Counter::Usable => self.open(),
            Counter::Occupied => {
                (self.gate, self.occupied) = (Gate::Draining, true);
                world.set_alarm(world.now + COUNTER_POLL, path, Due::CounterAgain);
            }
        }
    }

    pub fn try_counter_again(&mut self) {
        if self.gate == Gate::Draining {
            self.gate = Gate::CounterSpent;
        }
    }

    pub fn open(&mut self) {
        (self.gate, self.occupied) = (Gate::Open, false);
    }

    /// The path cannot be prepared. Gives the callers who were waiting for that.
    pub fn give_up(&mut self) -> BTreeSet<TicketId> {
        self.open();
        self.parent_unused = false;
        std::mem::take(&mut self.unsent)
    }

    pub fn forget(&mut self, id: TicketId) {
        self.unsent.remove(&id);
        self.creating.remove(&id);
    }

    /// If any create went unanswered, gives those of their callers who are still here.
    pub fn on_disconnected(&mut self) -> Option<BTreeSet<TicketId>> {
        self.open();
        (std::mem::take(&mut self.in_flight) > 0).then(|| std::mem::take(&mut self.creating))
    }

    pub fn waits_for_others(&self) -> bool {
        self.occupied
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0 && !self.parent_unused && self.gate != Gate::ResettingCounter
    }
}
