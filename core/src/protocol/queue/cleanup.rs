//! Deleting our unwanted nodes. It outlives their callers, and goes on while a node may exist (P6).

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::NODE_DELETED;
use crate::Error;
use crate::protocol::names::Attempt;
use crate::protocol::world::{Alarm, Due, World};
use crate::protocol::{Op, PATIENCE, Path, Refusal, Ticket};

const REFUSED_DELETE_PAUSE: Duration = Duration::from_secs(1);

struct Doomed {
    names: Vec<String>,
    /// The release that waits for this delete (P9).
    release: Option<(Arc<Ticket>, Alarm)>,
    /// An earlier delete, or the session's end, may be why the node is missing.
    interrupted: bool,
}

#[derive(Default)]
pub(super) struct Cleanup {
    doomed: HashMap<Attempt, Doomed>,
    unsent: Vec<Attempt>,
}

impl Cleanup {
    pub fn delete(&mut self, attempt: Attempt, names: Vec<String>) {
        self.doomed.entry(attempt).or_insert_with(|| {
            self.unsent.push(attempt);
            Doomed { names, release: None, interrupted: false }
        });
    }

    pub fn confirm_to(&mut self, ticket: Arc<Ticket>, attempt: Attempt, world: &mut World) {
        if let Some(doomed) = self.doomed.get_mut(&attempt) {
            let alarm = world.set_alarm(world.now + PATIENCE, &ticket.wish.path, Due::Confirmation(attempt));
            doomed.release = Some((ticket, alarm));
            doomed.interrupted = !world.is_connected();
        }
    }

    pub fn send(&mut self, path: &Path, world: &mut World) {
        for attempt in self.unsent.drain(..) {
            if let Some(doomed) = self.doomed.get(&attempt) {
                world.send(path, Op::Delete { attempt, names: doomed.names.clone() });
            }
        }
    }

    pub fn on_deleted(
        &mut self,
        attempt: Attempt,
        result: Result<(), Refusal>,
        path: &Path,
        world: &mut World,
    ) {
        let Some(mut doomed) = self.doomed.remove(&attempt) else { return };
        let release = doomed.release.take();
        let result = match result {
            Ok(()) => Ok(()),
            Err(Refusal::NoNode) if doomed.interrupted => Ok(()),
            // A hold too short to have watched its node learns of the deletion here (P5).
            Err(Refusal::NoNode) => Err(Error::lost(path, NODE_DELETED)),
            Err(Refusal::Failed(error)) => {
                tracing::warn!(%error, "cannot delete a lock node; trying again");
                world.set_alarm(world.now + REFUSED_DELETE_PAUSE, path, Due::DeleteAgain(attempt));
                self.doomed.insert(attempt, doomed);
                Err(error)
            }
        };
        if let Some((ticket, alarm)) = release {
            world.clear_alarm(Some(alarm));
            world.confirm(&ticket, result);
        }
    }

    pub fn send_again(&mut self, attempt: Attempt) {
        self.unsent.push(attempt);
    }

    pub fn stop_waiting(&mut self, attempt: Attempt, world: &mut World) {
        if let Some((ticket, _)) = self.doomed.get_mut(&attempt).and_then(|doomed| doomed.release.take()) {
            world.confirm(&ticket, Ok(()));
        }
    }

    pub fn confirm_all(self, world: &mut World) {
        for (ticket, _) in self.doomed.into_values().filter_map(|doomed| doomed.release) {
            world.confirm(&ticket, Ok(()));
        }
    }

    pub fn on_disconnected(&mut self) {
        self.doomed.values_mut().for_each(|doomed| doomed.interrupted = true);
        self.unsent = self.doomed.keys().copied().collect();
        // Oldest first, as they were released.
        self.unsent.sort_unstable();
    }

    pub fn is_idle(&self) -> bool {
        self.doomed.is_empty()
    }
}
