//! What all the queues of a session share: the time, the link, the lease, and their outputs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::lease::Lease;
use super::names::{Attempt, Namer, TicketId};
use super::ticket::{End, Grant};
use super::{Op, Path, Request, Ticket};
use crate::Result;
use crate::clock::Time;

pub(super) enum Link {
    /// The first connection of this process is being made.
    Opening,
    Up,
    Down(Arc<str>),
}

/// Why a queue wants to be woken.
pub(super) enum Due {
    Deadline(TicketId),
    OwnWatch(TicketId),
    Confirmation(Attempt),
    DeleteAgain(Attempt),
    CounterAgain,
    Gathered,
}

pub(super) type Alarm = (Time, u64);

pub(super) struct World {
    pub now: Time,
    pub link: Link,
    pub lease: Lease,
    pub namer: Namer,
    pub max_retries: u32,
    pub requests: Vec<Request>,
    pub writes_in_flight: usize,
    /// Changed tickets. Their callers are woken later, once the session is unlocked.
    pub changed: Vec<Arc<Ticket>>,
    pub alarms: BTreeMap<Alarm, (Path, Due)>,
    serial: u64,
}

impl World {
    pub fn new(namer: Namer, max_retries: u32) -> Self {
        Self {
            now: Time::default(),
            link: Link::Opening,
            lease: Lease::default(),
            namer,
            max_retries,
            requests: Vec::new(),
            writes_in_flight: 0,
            changed: Vec::new(),
            alarms: BTreeMap::new(),
            serial: 0,
        }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.link, Link::Up)
    }

    /// A number larger than all before it.
    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn send(&mut self, path: &Path, op: Op) {
        if self.is_connected() {
            self.writes_in_flight += usize::from(matches!(op, Op::Create { .. } | Op::Delete { .. }));
            self.requests.push(Request { path: path.clone(), sent: self.now, op });
        }
    }

    pub fn set_alarm(&mut self, at: Time, path: &Path, due: Due) -> Alarm {
        let alarm = (at, self.next_serial());
        self.alarms.insert(alarm, (path.clone(), due));
        alarm
    }

    pub fn clear_alarm(&mut self, alarm: Option<Alarm>) {
        if let Some(alarm) = alarm {
            self.alarms.remove(&alarm);
        }
    }

    pub fn decide(&mut self, ticket: &Arc<Ticket>, outcome: Result<Grant>) {
        self.note(ticket, ticket.outcome.set(outcome).is_ok());
    }

    pub fn lose(&mut self, ticket: &Arc<Ticket>, cause: &'static str) {
        if ticket.end.set(End::Lost(cause)).is_ok() {
            tracing::warn!(path = &*ticket.wish.path, cause, "lock lost");
            self.note(ticket, true);
        }
    }

    pub fn mark_released(&mut self, ticket: &Arc<Ticket>) {
        match ticket.loss(self.now) {
            Some(cause) => self.lose(ticket, cause),
            None => self.note(ticket, ticket.end.set(End::Released).is_ok()),
        }
    }

    pub fn request_revoke(&mut self, ticket: &Arc<Ticket>) {
        self.note(ticket, !ticket.revoke_requested.swap(true, Ordering::AcqRel));
    }

    pub fn confirm(&mut self, ticket: &Arc<Ticket>, result: Result<()>) {
        self.note(ticket, ticket.confirmation.set(result).is_ok());
    }

    fn note(&mut self, ticket: &Arc<Ticket>, changed: bool) {
        if changed {
            self.changed.push(ticket.clone());
        }
    }
}
