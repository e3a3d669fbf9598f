//! What a queue does when a node, the connection or the session is lost.

use super::Queue;
use crate::protocol::names::TicketId;
use crate::protocol::world::World;
use crate::{Error, ErrorKind};

const SESSION_EXPIRED: &str = "the ZooKeeper session expired";

impl Queue {
    /// A contender's node or twin is gone: a holder has lost (P5), and a waiter goes to the back (P8).
    pub(super) fn evict(&mut self, id: TicketId, cause: &'static str, world: &mut World) {
        let Some(contender) = self.contenders.get(&id) else { return };
        self.view.distrust();
        if contender.holds {
            // What is left of its nodes stays until the release, since it may still be working.
            world.lose(&contender.ticket, cause);
            self.line.retain(|_, in_line| *in_line != id);
        } else {
            tracing::info!(path = &*self.path, cause, "a waiter queues again");
            self.withdraw_node(id, world);
            self.queue_again(id);
        }
    }

    pub(super) fn evict_all(&mut self, cause: &'static str, world: &mut World) {
        for id in std::mem::take(&mut self.line).into_values() {
            self.evict(id, cause, world);
        }
    }

    pub(super) fn queue_again(&mut self, id: TicketId) {
        if let Some(contender) = self.contenders.get_mut(&id) {
            contender.attempt.round = contender.attempt.round.wrapping_add(1);
            self.entrance.unsent.insert(id);
        }
    }

    pub fn lose_holder(&mut self, cause: &'static str, world: &mut World) {
        if let Some(holder) =
            self.line.values().next().map(|id| &self.contenders[id]).filter(|first| first.holds)
        {
            world.lose(&holder.ticket, cause);
        }
    }

    /// An ACL hides a node that the first in line has to watch, or one of our own.
    pub(super) fn on_unreadable(&mut self, name: &str, error: Error, world: &mut World) {
        tracing::warn!(%error, "cannot watch a lock node");
        let first = self.line.values().next().copied().filter(|_| self.view.is_watching(name));
        self.view.stop_watching(name);
        if let Some(id) = self.in_line(name, world).or(first) {
            self.fail(id, error, world);
        }
    }

    pub fn on_connected(&mut self, world: &mut World) {
        for id in self.line.values().copied().collect::<Vec<_>>() {
            let Some(contender) = self.contenders.get_mut(&id) else { continue };
            contender.failures = 0;
            if contender.node.as_ref().is_some_and(|node| node.watch_later.is_none()) {
                self.watch_own_node(id, world);
            }
        }
    }

    pub fn on_disconnected(&mut self, world: &mut World) {
        self.view.on_disconnected();
        self.listing.on_disconnected();
        self.cleanup.on_disconnected();
        // A node whose create went unanswered is never adopted: it is found by its name and deleted.
        if let Some(unanswered) = self.entrance.on_disconnected() {
            self.listing.sweep_wanted = true;
            for id in unanswered {
                self.queue_again(id);
                self.spend_retry(id, "the connection broke before ZooKeeper answered", world);
            }
        }
    }

    pub fn on_expired(&mut self, world: &mut World) {
        let in_line: Vec<_> = self.line.values().copied().collect();
        self.evict_all(SESSION_EXPIRED, world);
        for id in in_line {
            self.spend_retry(id, SESSION_EXPIRED, world);
        }
    }

    pub fn on_close(&mut self, cause: &'static str, world: &mut World) {
        self.lose_holder(cause, world);
        self.fail_waiters(&Error::closed(&self.path), world);
    }

    pub fn confirm_all(self, world: &mut World) {
        self.cleanup.confirm_all(world);
    }

    fn spend_retry(&mut self, id: TicketId, cause: &str, world: &mut World) {
        let Some(contender) = self.contenders.get_mut(&id) else { return };
        contender.failures = contender.failures.saturating_add(1);
        if contender.failures > world.max_retries {
            let message = format!("cannot lock {} after {} retries: {cause}", self.path, world.max_retries);
            self.fail(id, Error::new(ErrorKind::Unavailable, message), world);
        }
    }

    pub fn spend_retry_of_all(&mut self, cause: &str, world: &mut World) {
        for id in self.contenders.keys().copied().collect::<Vec<_>>() {
            self.spend_retry(id, cause, world);
        }
    }

    pub fn fail_waiters(&mut self, error: &Error, world: &mut World) {
        for id in self.contenders.keys().copied().collect::<Vec<_>>() {
            self.fail(id, error.clone(), world);
        }
    }
}
