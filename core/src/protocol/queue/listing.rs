//! When to list the path, and all that one listing settles. The client's contenders share it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::view::Peer;
use super::{NODE_DELETED, Queue};
use crate::protocol::Op;
use crate::protocol::names::{self, Attempt, Form, TicketId};
use crate::protocol::world::World;
use crate::{Error, ErrorKind, Result};

#[derive(Default)]
pub(super) struct Listing {
    pub wanted: bool,
    /// A node of ours may exist whose name we do not know.
    pub sweep_wanted: bool,
    /// Callers with `max_contenders` who create nothing until they have counted the queue.
    pub uncounted: BTreeSet<TicketId>,
    /// Callers with `max_contenders` who have a node, and may have slipped in during a race.
    pub unchecked: Vec<TicketId>,
    in_flight: Option<InFlight>,
}

struct InFlight {
    sweeps: bool,
    /// The newest uncounted caller who arrived before it was sent.
    counts_through: Option<TicketId>,
}

impl Listing {
    pub fn on_disconnected(&mut self) {
        if let Some(unanswered) = self.in_flight.take() {
            self.wanted = true;
            self.sweep_wanted |= unanswered.sweeps;
        }
    }

    pub fn is_idle(&self) -> bool {
        !self.sweep_wanted && self.in_flight.is_none()
    }
}

/// The children of the path, sorted by what they mean to us.
#[derive(Default)]
struct Census {
    peers: Vec<Peer>,
    /// How many nodes, twins included, each contender in line has.
    own: HashMap<TicketId, i64>,
    orphans: BTreeMap<Attempt, Vec<String>>,
    blind_peer: Option<Form>,
}

impl Queue {
    pub(super) fn list_if_needed(&mut self, world: &mut World) {
        if self.listing.in_flight.is_some() {
            return;
        }
        // Those further back can wait, and will be covered by the same listing.
        let next = self.line.iter().find(|(_, id)| !self.contenders[id].holds);
        let next_is_blind = next.is_some_and(|(&number, _)| self.view.ahead_of(number).is_none());
        let view_is_stale = self.view.is_stale(self.line.keys().next().copied());
        let listing = &mut self.listing;
        let sync = listing.sweep_wanted || !listing.uncounted.is_empty();
        if sync || listing.wanted || next_is_blind || view_is_stale || !listing.unchecked.is_empty() {
            let (sweeps, counts_through) = (listing.sweep_wanted, listing.uncounted.last().copied());
            listing.in_flight = Some(InFlight { sweeps, counts_through });
            (listing.wanted, listing.sweep_wanted) = (false, false);
            world.send(&self.path, Op::List { sync });
        }
    }

    pub(super) fn on_listed(&mut self, children: Result<Vec<String>>, world: &mut World) {
        let counts_through = self.listing.in_flight.take().and_then(|listing| listing.counts_through);
        let unchecked = std::mem::take(&mut self.listing.unchecked);
        self.view.distrust();
        let census = match children {
            Ok(children) => self.take_census(children, world),
            Err(error) => return self.fail_waiters(&error, world),
        };
        for (attempt, names) in census.orphans {
            self.cleanup.delete(attempt, names);
        }
        if let Some(form) = census.blind_peer {
            return self.fail_waiters(&self.incompatible(form), world);
        }
        // Replies keep their order, so this listing ran after the create of everyone in line.
        let is_whole = |id: &TicketId| census.own.get(id) == Some(&world.namer.step());
        let missing: Vec<_> = self.line.values().copied().filter(|id| !is_whole(id)).collect();
        let peer_count = census.peers.len();
        let newest = self.line.last_key_value().map(|(&number, id)| (self.contenders[id].attempt, number));
        self.view.replace(census.peers, newest, self.line.len());
        self.turn_away_late_comers(unchecked, world);
        if let Some((&number, &id)) = self.line.first_key_value()
            && self.contenders[&id].holds
            && self.view.ahead_of(number) > Some(0)
        {
            self.evict(id, "its path was deleted, and another contender is now ahead", world);
        }
        for id in missing {
            self.evict(id, NODE_DELETED, world);
        }
        self.admit(counts_through, peer_count, world);
    }

    fn take_census(&self, children: Vec<String>, world: &World) -> Census {
        let mut census = Census::default();
        for name in children {
            if let Some(attempt) = world.namer.recognize(&name) {
                if let Some(id) = self.in_line(&name, world) {
                    *census.own.entry(id).or_default() += 1;
                    continue;
                }
                // A lost holder may still be working, so what survives of it is waited for like a peer (P5).
                if self.contenders.get(&attempt.ticket).is_none_or(|own| own.attempt != attempt) {
                    census.orphans.entry(attempt).or_default().push(name);
                    continue;
                }
            }
            match names::parse(&name) {
                None | Some((Form::Twin, _)) => {}
                Some((form, number)) if form.sees_us(world.namer.twins) => {
                    census.peers.push(Peer { number, name })
                }
                Some((form, _)) => census.blind_peer = Some(form),
            }
        }
        census
    }

    fn turn_away_late_comers(&mut self, unchecked: Vec<TicketId>, world: &mut World) {
        for id in unchecked {
            let Some(contender) = self.contenders.get(&id) else { continue };
            let (Some(node), Some(limit)) = (&contender.node, contender.ticket.wish.max_contenders) else {
                continue;
            };
            let own_ahead = self.line.range(..node.number).take(limit).count();
            if own_ahead + self.view.ahead_of(node.number).unwrap_or(0) >= limit {
                self.fail(id, self.full(limit), world);
            }
        }
    }

    fn admit(&mut self, through: Option<TicketId>, peer_count: usize, world: &mut World) {
        while let Some(&id) = self.listing.uncounted.first().filter(|&&id| Some(id) <= through) {
            self.listing.uncounted.remove(&id);
            let count =
                peer_count + self.line.len() + self.entrance.unsent.len() + self.entrance.creating.len();
            match self.contenders[&id].ticket.wish.max_contenders {
                Some(limit) if count >= limit => self.fail(id, self.full(limit), world),
                _ => drop(self.entrance.unsent.insert(id)),
            }
        }
    }

    fn full(&self, limit: usize) -> Error {
        Error::new(
            ErrorKind::QueueFull,
            format!("the queue of {} is full: max_contenders is {limit}", self.path),
        )
    }

    fn incompatible(&self, form: Form) -> Error {
        let remedy = match form {
            Form::Kazoo => "set the client option kazoo_compat",
            _ => "give it a path of its own",
        };
        let (path, library) = (&self.path, form.library());
        let message =
            format!("{path} is also locked by {library}, which cannot see zklock's nodes: {remedy}");
        Error::new(ErrorKind::IncompatiblePeer, message)
    }
}
