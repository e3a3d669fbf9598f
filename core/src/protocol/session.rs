//! One client's queues, and the beats that keep its lease.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::names::Namer;
use super::queue::Queue;
use super::ticket::LEASE_LAPSED;
use super::world::{Link, World};
use super::{Answer, Created, Op, Path, Reply, Request, Ticket, Wish};
use crate::clock::Time;
use crate::{Error, ErrorKind, Owner};

/// Every change goes through [`Session::step`], and its effects are read with the `take_` methods.
pub(crate) struct Session {
    world: World,
    queues: HashMap<Path, Queue>,
    /// Queues that have news to act on.
    touched: Vec<Path>,
    /// Queues whose grant waits only for the lease.
    starved: HashSet<Path>,
    busy_since: Time,
    beat_in_flight: bool,
    closed: bool,
}

impl Session {
    pub fn new(namer: Namer, max_retries: u32) -> Self {
        Self {
            world: World::new(namer, max_retries),
            queues: HashMap::default(),
            touched: Vec::new(),
            starved: HashSet::default(),
            busy_since: Time::default(),
            beat_in_flight: false,
            closed: false,
        }
    }

    /// Moves to `now`, applies `change`, and then does all that has become possible.
    pub fn step<T>(&mut self, now: Time, change: impl FnOnce(&mut Self) -> T) -> T {
        self.world.now = now;
        // First, so that an old answer that sat through a pause finds the lease already lapsed (P1).
        if self.world.lease.take_lapse(now) {
            self.each_queue(|queue, world| queue.lose_holder(LEASE_LAPSED, world));
        }
        let result = change(self);
        while let Some(alarm) = self.world.alarms.first_entry().filter(|alarm| alarm.key().0 <= now) {
            let (path, due) = alarm.remove();
            self.in_queue(&path, |queue, world| queue.on_alarm(due, world));
        }
        self.advance_touched();
        if self.beat_due() <= now {
            self.beat_in_flight = true;
            self.world.send(&"/".into(), Op::Beat { write: !self.is_idle() });
        }
        result
    }

    fn advance_touched(&mut self) {
        for path in self.touched.drain(..) {
            let Some(queue) = self.queues.get_mut(&path) else { continue };
            if queue.advance(&mut self.world).waits_for_lease {
                self.starved.insert(path);
            } else if queue.is_idle() {
                self.queues.remove(&path);
                self.starved.remove(&path);
            }
        }
    }

    fn in_queue(&mut self, path: &Path, change: impl FnOnce(&mut Queue, &mut World)) {
        if self.is_idle() {
            self.busy_since = self.world.now;
        }
        if self.touched.last() != Some(path) {
            self.touched.push(path.clone());
        }
        change(self.queues.entry(path.clone()).or_insert_with(|| Queue::new(path.clone())), &mut self.world);
    }

    fn each_queue(&mut self, mut change: impl FnMut(&mut Queue, &mut World)) {
        for (path, queue) in &mut self.queues {
            change(queue, &mut self.world);
            self.touched.push(path.clone());
        }
    }

    pub fn enqueue(&mut self, wish: Wish) -> Arc<Ticket> {
        let ticket = Arc::new(Ticket::new(self.world.next_serial(), wish));
        if self.closed {
            self.world.decide(&ticket, Err(Error::closed(&ticket.wish.path)));
        } else {
            self.in_queue(&ticket.wish.path, |queue, world| queue.enqueue(ticket.clone(), world));
        }
        ticket
    }

    /// Releases a granted ticket, or cancels a waiting one.
    pub fn leave(&mut self, ticket: &Arc<Ticket>) {
        if self.closed {
            self.world.confirm(ticket, Ok(()));
        } else {
            self.in_queue(&ticket.wish.path, |queue, world| queue.leave(ticket.id, world));
        }
    }

    pub fn receive(&mut self, Reply { path, sent, answer }: Reply) {
        let committed = match &answer {
            Answer::Beat { write } => Some(*write),
            Answer::Created(_, result) => Some(matches!(result, Ok(Created::Node { .. }))),
            Answer::Deleted(_, result) => Some(result.is_ok()),
            Answer::Listed(_) | Answer::Read(..) => Some(false),
            Answer::Fired { .. } | Answer::ParentsMade(_) | Answer::CounterReset(_) => None,
        };
        if committed.is_some_and(|committed| self.world.lease.observe(sent, committed, self.world.now)) {
            self.touched.extend(self.starved.drain());
        }
        if matches!(answer, Answer::Created(..) | Answer::Deleted(..)) {
            self.world.writes_in_flight -= 1;
        }
        match answer {
            Answer::Beat { .. } => self.beat_in_flight = false,
            answer => self.in_queue(&path, |queue, world| queue.on_answer(answer, world)),
        }
    }

    /// A connection whose opening `began` then has committed a write.
    pub fn connected(&mut self, began: Time, timeout: Duration) {
        self.world.link = Link::Up;
        self.world.lease.restart(began, timeout, self.world.now);
        self.each_queue(Queue::on_connected);
    }

    /// The outcome of every unanswered request is unknown, and every watch is gone.
    pub fn disconnected(&mut self, cause: &str) {
        self.world.link = Link::Down(cause.into());
        self.world.requests.clear();
        self.world.writes_in_flight = 0;
        self.beat_in_flight = false;
        self.each_queue(Queue::on_disconnected);
    }

    /// The server says that the session is over. The next connection starts a new one (P8).
    pub fn expired(&mut self) {
        self.world.lease.end();
        self.each_queue(Queue::on_expired);
    }

    /// A whole attempt to connect has failed.
    pub fn connect_failed(&mut self, error: &Error) {
        self.disconnected(&error.to_string());
        self.each_queue(|queue, world| match error.kind() {
            ErrorKind::Unavailable => queue.spend_retry_of_all(&error.to_string(), world),
            _ => queue.fail_waiters(error, world),
        });
    }

    /// Loses every lock and fails every wait. The nodes go when the session is ended.
    pub fn close(&mut self, cause: &'static str) {
        self.closed = true;
        self.disconnected(cause);
        self.each_queue(|queue, world| queue.on_close(cause, world));
    }

    /// The session has been ended, or could not be: no release has anything left to wait for.
    pub fn ended(&mut self) {
        self.world.alarms.clear();
        for (_, queue) in self.queues.drain() {
            queue.confirm_all(&mut self.world);
        }
    }

    fn beat_due(&self) -> Time {
        let World { lease, now, .. } = &self.world;
        if self.beat_in_flight || !self.world.is_connected() {
            Time::NEVER
        } else if self.is_idle() {
            lease.read_due()
        } else if self.world.writes_in_flight > 0 {
            lease.write_due(self.busy_since)
        } else {
            lease.write_due(self.busy_since).min(lease.rescue_due(*now))
        }
    }

    /// When [`Self::step`] must next run, if nothing else happens.
    pub fn next_wake(&self) -> Time {
        let alarm = self.world.alarms.keys().next().map_or(Time::NEVER, |alarm| alarm.0);
        alarm.min(self.beat_due()).min(self.world.lease.until().unwrap_or(Time::NEVER))
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.world.requests)
    }

    pub fn take_changed(&mut self) -> Vec<Arc<Ticket>> {
        std::mem::take(&mut self.world.changed)
    }

    /// Nothing is held, queued or left to clean up.
    pub fn is_idle(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// What the names of this client's nodes start with.
    pub fn name_prefix(&self) -> &str {
        &self.world.namer.prefix
    }

    pub fn holds_anything(&self) -> bool {
        self.queues.values().any(Queue::has_holder)
    }

    pub fn owners(&self, path: &str) -> Vec<Owner> {
        self.queues.get(path).map(Queue::owners).unwrap_or_default()
    }
}
