//! The lock algorithm: one client's contenders on one path. `docs/protocol.md` tells it in prose.
//!
//! Each contender gets a node (`entrance`) and stands in `line` under the node's number. The first in line
//! is granted once no other client's node is ahead of it (`view`). Only the first ever watches those: the
//! others are behind it anyway, so a hand-over inside the process needs no request. A node that nobody
//! wants any more counts for nothing here, and is deleted apart from its caller (`cleanup`).

mod cleanup;
mod entrance;
mod faults;
mod listing;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use self::cleanup::Cleanup;
use self::entrance::Entrance;
use self::listing::Listing;
use self::view::View;
use super::names::{Attempt, TicketId};
use super::ticket::Grant;
use super::world::{Alarm, Due, Link, World};
use super::{Answer, COUNTER_LIMIT, Created, NodeInfo, Op, PATIENCE, Path, Refusal, Ticket};
use crate::clock::Time;
use crate::{Error, ErrorKind, Owner};

/// Most nodes are gone by then, and never cost a watch. It leaves most of P5's second for the read.
const OWN_WATCH_DELAY: Duration = Duration::from_millis(200);

/// With this many of our own in line among other clients', a newcomer has long to wait in any case.
const CROWD: usize = 4;

const NODE_DELETED: &str = "its node was deleted";

struct Contender {
    ticket: Arc<Ticket>,
    attempt: Attempt,
    node: Option<Node>,
    holds: bool,
    /// Failures in a row, against the retry policy.
    failures: u32,
    first_look_ends: Time,
    deadline: Option<Alarm>,
}

struct Node {
    number: i64,
    token: Option<i64>,
    /// `None` once the node is watched.
    watch_later: Option<Alarm>,
}

pub(super) struct Progress {
    pub waits_for_lease: bool,
}

pub(super) struct Queue {
    path: Path,
    contenders: HashMap<TicketId, Contender>,
    /// Contenders whose nodes exist, by number.
    line: BTreeMap<i64, TicketId>,
    /// Contenders past their deadline whose first look at the queue is not over.
    overdue: BTreeSet<TicketId>,
    entrance: Entrance,
    view: View,
    listing: Listing,
    cleanup: Cleanup,
}

impl Queue {
    pub fn new(path: Path) -> Self {
        Self {
            contenders: HashMap::default(),
            line: BTreeMap::new(),
            overdue: BTreeSet::new(),
            entrance: Entrance::default(),
            view: View::default(),
            listing: Listing::default(),
            cleanup: Cleanup::default(),
            path,
        }
    }

    pub fn enqueue(&mut self, ticket: Arc<Ticket>, world: &mut World) {
        let (id, deadline) = (ticket.id, ticket.wish.deadline);
        match ticket.wish.max_contenders {
            Some(_) => self.listing.uncounted.insert(id),
            None => self.entrance.unsent.insert(id),
        };
        let contender = Contender {
            ticket,
            attempt: Attempt { ticket: id, round: 0 },
            node: None,
            holds: false,
            failures: 0,
            first_look_ends: world.now + PATIENCE,
            deadline: (deadline < Time::NEVER)
                .then(|| world.set_alarm(deadline, &self.path, Due::Deadline(id))),
        };
        self.contenders.insert(id, contender);
    }

    /// Grants, gives up and sends whatever the news since the last call allows.
    pub fn advance(&mut self, world: &mut World) -> Progress {
        let mut progress = self.grant(world);
        if self.fail_overdue(world) {
            progress = self.grant(world);
        }
        if world.is_connected() {
            self.cleanup.send(&self.path, world);
            self.send_creates(world);
            let first = self.line.keys().next().copied();
            self.view.watch_nearest(first, &self.path, world);
            self.list_if_needed(world);
        }
        progress
    }

    fn grant(&mut self, world: &mut World) -> Progress {
        let mut progress = Progress { waits_for_lease: false };
        if let Some((&number, id)) = self.line.first_key_value()
            && let Some(first) = self.contenders.get_mut(id).filter(|first| !first.holds)
            && let Some(token) = first.node.as_ref().and_then(|node| node.token)
            && self.view.ahead_of(number) == Some(0)
        {
            // The news that all ahead are gone may have sat in the socket through a pause (P1).
            match world.lease.for_grant(world.now) {
                Some(term) => {
                    tracing::debug!(path = &*self.path, token, "lock granted");
                    first.holds = true;
                    self.overdue.remove(id);
                    world.clear_alarm(first.deadline.take());
                    world.decide(&first.ticket, Ok(Grant { token, term }));
                }
                None => progress.waits_for_lease = true,
            }
        }
        progress
    }

    fn send_creates(&mut self, world: &mut World) {
        // Nodes that are created together stand together, and are handed over without the server.
        let is_crowded = self.view.is_shared && self.line.len() >= CROWD;
        if self.entrance.gathers(is_crowded, &self.path, world) {
            return;
        }
        while let Some(id) = self.entrance.next_to_send() {
            let contender = &self.contenders[&id];
            // Behind a node of ours the numbers will likely do. Otherwise list in the same round trip.
            self.listing.wanted |= self.line.is_empty() && self.entrance.creating.is_empty();
            self.entrance.create(
                contender.attempt,
                contender.ticket.wish.identifier.clone(),
                &self.path,
                world,
            );
        }
        if self.listing.is_idle() && self.cleanup.is_idle() {
            self.entrance.tend(&self.path, world);
        }
    }

    pub fn on_answer(&mut self, answer: Answer, world: &mut World) {
        match answer {
            Answer::Created(attempt, result) => self.on_created(attempt, result, world),
            Answer::Deleted(attempt, result) => {
                self.view.own_node_deleted(attempt);
                // If the path was deleted and made anew, the numbers that followed this node's proved nothing.
                if matches!(result, Err(Refusal::NoNode)) && !self.line.is_empty() {
                    self.view.distrust();
                    self.listing.wanted = true;
                }
                self.cleanup.on_deleted(attempt, result, &self.path, world);
            }
            Answer::Listed(result) => self.on_listed(result, world),
            Answer::Read(name, Ok(info)) => self.on_read(name, info, world),
            Answer::Read(name, Err(Refusal::NoNode)) | Answer::Fired { name, deleted: true } => {
                match self.in_line(&name, world) {
                    Some(id) => self.evict(id, NODE_DELETED, world),
                    None => self.view.peer_gone(&name),
                }
            }
            // A change of data is never a grant.
            Answer::Fired { name, deleted: false } => {
                if self.in_line(&name, world).is_some() || self.view.is_watching(&name) {
                    world.send(&self.path, Op::Watch { name });
                }
            }
            Answer::Read(name, Err(Refusal::Failed(error))) => self.on_unreadable(&name, error, world),
            Answer::ParentsMade(Ok(())) => self.entrance.open(),
            Answer::CounterReset(Ok(counter)) => self.entrance.on_counter(counter, &self.path, world),
            Answer::ParentsMade(Err(error)) | Answer::CounterReset(Err(error)) => {
                for id in self.entrance.give_up() {
                    self.fail(id, error.clone(), world);
                }
            }
            Answer::Beat { .. } => {}
        }
    }

    fn on_created(&mut self, attempt: Attempt, result: Result<Created, Refusal>, world: &mut World) {
        let id = attempt.ticket;
        let wanted = self.entrance.on_created(id, &result);
        match result {
            Ok(Created::Node { number, token }) if wanted && (0..COUNTER_LIMIT).contains(&number) => {
                return self.join_line(attempt, number, token, world);
            }
            Ok(Created::Node { number, .. }) if (0..COUNTER_LIMIT).contains(&number) => {
                self.cleanup.delete(attempt, world.namer.names(attempt, number));
            }
            Ok(Created::Node { .. }) => {
                self.entrance.close_for_counter();
                self.listing.sweep_wanted = true;
            }
            Ok(Created::Split) => self.listing.sweep_wanted = true,
            Err(Refusal::NoNode) => self.entrance.make_parents(&self.path, world),
            Err(Refusal::Failed(error)) => return self.fail(id, error, world),
        }
        self.queue_again(id);
    }

    fn join_line(&mut self, attempt: Attempt, number: i64, token: Option<i64>, world: &mut World) {
        // Numbers go back only when the path was deleted, and our older nodes with it.
        if self.line.keys().next_back().is_some_and(|&last| last >= number) {
            self.evict_all(NODE_DELETED, world);
        }
        let id = attempt.ticket;
        let Some(contender) = self.contenders.get_mut(&id) else { return };
        tracing::debug!(path = &*self.path, number, "queued");
        let watch_later =
            token.map(|_| world.set_alarm(world.now + OWN_WATCH_DELAY, &self.path, Due::OwnWatch(id)));
        contender.node = Some(Node { number, token, watch_later });
        contender.failures = 0;
        if contender.ticket.wish.max_contenders.is_some() {
            self.listing.unchecked.push(id);
        }
        self.line.insert(number, id);
        self.view.own_node_created(attempt, number, world.namer.step());
        if token.is_none() {
            self.watch_own_node(id, world);
        }
    }

    fn watch_own_node(&mut self, id: TicketId, world: &mut World) {
        if let Some(Contender { attempt, node: Some(node), .. }) = self.contenders.get_mut(&id) {
            node.watch_later = None;
            for name in world.namer.names(*attempt, node.number) {
                world.send(&self.path, Op::Watch { name });
            }
        }
    }

    fn on_read(&mut self, name: String, info: NodeInfo, world: &mut World) {
        let Some(own) = self.in_line(&name, world).and_then(|id| self.contenders.get_mut(&id)) else {
            self.view.peer_exists(&name);
            // Our own unwanted nodes are about to go, which ends their watches.
            if !self.view.is_watching(&name) && world.namer.recognize(&name).is_none() {
                world.send(&self.path, Op::Unwatch { name });
            }
            return;
        };
        if let Some(node) = &mut own.node {
            node.token.get_or_insert(info.token);
        }
        if info.revoke_requested {
            world.request_revoke(&own.ticket);
        }
    }

    /// The contender in line whose node or twin has this name.
    fn in_line(&self, name: &str, world: &World) -> Option<TicketId> {
        let attempt = world.namer.recognize(name)?;
        let contender = self.contenders.get(&attempt.ticket).filter(|own| own.attempt == attempt)?;
        self.line.get(&contender.node.as_ref()?.number).copied().filter(|&id| id == attempt.ticket)
    }

    /// A release, a cancel or a failure: the next in line need not wait for the delete.
    pub fn leave(&mut self, id: TicketId, world: &mut World) {
        self.withdraw_node(id, world);
        let Some(contender) = self.contenders.remove(&id) else { return };
        world.clear_alarm(contender.deadline);
        self.overdue.remove(&id);
        self.entrance.forget(id);
        self.listing.uncounted.remove(&id);
        if contender.holds {
            tracing::debug!(path = &*self.path, "lock released");
            world.mark_released(&contender.ticket);
            self.cleanup.confirm_to(contender.ticket, contender.attempt, world);
        }
    }

    fn withdraw_node(&mut self, id: TicketId, world: &mut World) {
        let Some(contender) = self.contenders.get_mut(&id) else { return };
        let Some(node) = contender.node.take() else { return };
        world.clear_alarm(node.watch_later);
        if self.line.get(&node.number) == Some(&id) {
            self.line.remove(&node.number);
        }
        self.cleanup.delete(contender.attempt, world.namer.names(contender.attempt, node.number));
    }

    fn fail(&mut self, id: TicketId, error: Error, world: &mut World) {
        if let Some(waiter) = self.contenders.get(&id).filter(|contender| !contender.holds) {
            tracing::debug!(path = &*self.path, %error, "acquire failed");
            world.decide(&waiter.ticket, Err(error));
            self.leave(id, world);
        }
    }

    pub fn on_alarm(&mut self, due: Due, world: &mut World) {
        match due {
            Due::Deadline(id) => {
                let Some(late) = self.contenders.get_mut(&id) else { return };
                let ends = late.first_look_ends;
                late.deadline =
                    (ends > world.now).then(|| world.set_alarm(ends, &self.path, Due::Deadline(id)));
                self.overdue.insert(id);
            }
            Due::OwnWatch(id) => self.watch_own_node(id, world),
            Due::Confirmation(attempt) => self.cleanup.stop_waiting(attempt, world),
            Due::DeleteAgain(attempt) => self.cleanup.send_again(attempt),
            Due::CounterAgain => self.entrance.try_counter_again(),
            Due::Gathered => {}
        }
    }

    /// P7: `Timeout` only if someone is known to be ahead. True if anyone was failed.
    fn fail_overdue(&mut self, world: &mut World) -> bool {
        let path = &self.path;
        let unavailable =
            |cause: &str| Error::new(ErrorKind::Unavailable, format!("cannot lock {path}: {cause}"));
        let verdict = |late: &Contender| match &world.link {
            Link::Down(cause) => Some(unavailable(cause)),
            Link::Up if self.is_behind_someone(late) => Some(Error::new(
                ErrorKind::Timeout,
                format!("timed out waiting for {path}: someone else is ahead"),
            )),
            _ => (world.now >= late.first_look_ends).then(|| unavailable("ZooKeeper did not answer in time")),
        };
        let failed: Vec<_> =
            self.overdue.iter().filter_map(|id| Some((*id, verdict(&self.contenders[id])?))).collect();
        let any = !failed.is_empty();
        for (id, error) in failed {
            self.fail(id, error, world);
        }
        any
    }

    fn is_behind_someone(&self, contender: &Contender) -> bool {
        match (&contender.node, self.line.keys().next()) {
            (Some(node), Some(&first)) => first < node.number || self.view.ahead_of(node.number) > Some(0),
            (_, first) => first.is_some() || self.entrance.waits_for_others(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.contenders.is_empty()
            && self.entrance.is_idle()
            && self.listing.is_idle()
            && self.cleanup.is_idle()
    }

    pub fn has_holder(&self) -> bool {
        self.contenders.values().any(|contender| contender.holds)
    }

    pub fn owners(&self) -> Vec<Owner> {
        self.contenders.values().map(|contender| contender.ticket.wish.owner).collect()
    }
}
