//! The leader: it owns the tree, and expires the sessions that it has not heard of.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::TIMEOUT;
use crate::clock::Time;
use crate::protocol::{Answer, COUNTER_LIMIT, Counter, Created, Op, Refusal};

#[derive(Clone, Copy)]
pub struct Node {
    pub session: u64,
    pub token: i64,
}

/// The children of the one lock path.
pub type Tree = Rc<BTreeMap<String, Node>>;

#[derive(Default)]
pub struct Leader {
    pub tree: Tree,
    /// The parent's next number, while the parent exists.
    pub counter: Option<i64>,
    pub parent_had_child: bool,
    pub heard: BTreeMap<u64, Time>,
    zxid: i64,
}

impl Leader {
    pub fn open_session(&mut self, now: Time) -> u64 {
        self.zxid += 1;
        self.heard.insert(self.zxid as u64, now);
        self.zxid as u64
    }

    /// False if the session is over.
    pub fn touch(&mut self, session: u64, now: Time) -> bool {
        self.heard.get_mut(&session).map(|heard| *heard = now).is_some()
    }

    pub fn next_expiry(&self) -> Time {
        self.heard.values().min().map_or(Time::NEVER, |&heard| heard + TIMEOUT)
    }

    /// Expires sessions at the first moment that a real leader may.
    pub fn expire(&mut self, now: Time) {
        if self.next_expiry() <= now {
            self.heard.retain(|_, heard| now < *heard + TIMEOUT);
            Rc::make_mut(&mut self.tree).retain(|_, node| self.heard.contains_key(&node.session));
        }
    }

    pub fn reap(&mut self) {
        if self.tree.is_empty() && self.parent_had_child {
            (self.counter, self.parent_had_child) = (None, false);
        }
    }

    /// Runs a write or a sync. It does not count as hearing of the session.
    pub fn run(&mut self, session: u64, op: &Op) -> Answer {
        self.zxid += 1;
        match op {
            Op::Create { attempt, stem, twin_stem, .. } => {
                let Some(counter) = &mut self.counter else {
                    return Answer::Created(*attempt, Err(Refusal::NoNode));
                };
                let (number, token) = (*counter, self.zxid);
                for stem in [stem].into_iter().chain(twin_stem) {
                    Rc::make_mut(&mut self.tree)
                        .insert(format!("{stem}{counter:010}"), Node { session, token });
                    *counter += 1;
                }
                self.parent_had_child = true;
                // Some are answered as by an older server.
                Answer::Created(
                    *attempt,
                    Ok(Created::Node { number, token: Some(token).filter(|token| token % 5 > 0) }),
                )
            }
            Op::Delete { attempt, names } => {
                let deleted =
                    names.iter().filter_map(|name| Rc::make_mut(&mut self.tree).remove(name)).count();
                Answer::Deleted(*attempt, if deleted == names.len() { Ok(()) } else { Err(Refusal::NoNode) })
            }
            Op::MakeParents => {
                self.counter.get_or_insert(0);
                Answer::ParentsMade(Ok(()))
            }
            Op::ResetCounter if self.counter < Some(COUNTER_LIMIT) => {
                Answer::CounterReset(Ok(Counter::Usable))
            }
            Op::ResetCounter if self.tree.is_empty() => {
                self.counter = Some(0);
                Answer::CounterReset(Ok(Counter::Usable))
            }
            Op::ResetCounter => Answer::CounterReset(Ok(Counter::Occupied)),
            Op::List { .. } => Answer::Listed(Ok(self.tree.keys().cloned().collect())),
            _ => Answer::Beat { write: true },
        }
    }
}
