//! A client process: the real session, a stand-in for its driver, and callers that lock at random.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::follower::Follower;
use super::leader::Leader;
use super::{TIMEOUT, any_span};
use crate::clock::Time;
use crate::protocol::names::Namer;
use crate::protocol::{Answer, Op, PATIENCE, Path, Session, Ticket, Wish};
use crate::{ErrorKind, Owner};

pub struct Caller {
    pub ticket: Option<Arc<Ticket>>,
    pub granted: bool,
    /// When it next acquires, cancels or releases.
    acts_at: Time,
    must_know_by: Time,
    rounds_left: u32,
}

pub struct Process {
    pub session: Session,
    pub link: Option<Follower>,
    pub callers: Vec<Caller>,
    pub paused_until: Time,
    pub unreachable_until: Time,
    path: Path,
    session_id: Option<u64>,
    unanswered: usize,
    waiting_since: Time,
}

/// What the callers saw in one step.
#[derive(Default)]
pub struct Seen {
    pub grants: Vec<i64>,
    pub losses: usize,
    pub failures: Vec<ErrorKind>,
}

impl Process {
    pub fn new(path: &Path, now: Time, random: &mut Rng) -> Self {
        let namer = Namer::new([0; 9].map(|_| random.u8(..)), random.u8(..4) == 0);
        let caller = |_| Caller {
            ticket: None,
            granted: false,
            acts_at: now,
            must_know_by: Time::NEVER,
            rounds_left: 5,
        };
        Self {
            session: Session::new(namer, u32::MAX),
            link: None,
            callers: (0..[1, 1, 2, 3, 7][random.usize(..5)]).map(caller).collect(),
            paused_until: now,
            unreachable_until: now,
            path: path.clone(),
            session_id: None,
            unanswered: 0,
            waiting_since: now,
        }
    }

    pub fn is_done(&self) -> bool {
        self.session.is_idle()
            && self.callers.iter().all(|caller| caller.rounds_left == 0 && caller.ticket.is_none())
    }

    fn gives_up_at(&self) -> Time {
        if self.unanswered > 0 { self.waiting_since + TIMEOUT / 4 } else { Time::NEVER }
    }

    pub fn next(&self) -> Time {
        let link = self.link.as_ref().map_or(self.unreachable_until, |link| link.to_client.next());
        let callers = self.callers.iter().map(|caller| caller.acts_at).min().unwrap();
        link.min(callers).min(self.gives_up_at()).min(self.session.next_wake()).max(self.paused_until)
    }

    pub fn disconnect(&mut self, now: Time) {
        (self.link, self.unanswered) = (None, 0);
        self.unreachable_until = self.unreachable_until.max(now + Duration::from_millis(1));
        self.session.step(now, |session| session.disconnected("cut"));
    }

    pub fn run(&mut self, leader: &mut Leader, now: Time, random: &mut Rng, seen: &mut Seen) {
        if self.link.is_none() && self.unreachable_until <= now {
            self.connect(leader, now, random);
        }
        // One reply at a time, or several in one step, as a real socket gives them.
        let mut replies = Vec::new();
        while let Some(reply) = self.link.as_mut().and_then(|link| link.to_client.pop(now)) {
            if !matches!(reply.answer, Answer::Fired { .. }) {
                (self.unanswered, self.waiting_since) = (self.unanswered - 1, now);
            }
            replies.push(reply);
            if random.bool() {
                break;
            }
        }
        self.session.step(now, |session| replies.into_iter().for_each(|reply| session.receive(reply)));
        if self.gives_up_at() <= now {
            self.disconnect(now);
        }
        for index in 0..self.callers.len() {
            self.observe(now, random, seen);
            self.act(index, now, random, seen);
        }
        self.observe(now, random, seen);
        self.session.take_changed();
        for request in self.session.take_requests() {
            if self.unanswered == 0 {
                self.waiting_since = now;
            }
            self.unanswered += usize::from(!matches!(request.op, Op::Unwatch { .. }));
            self.link
                .as_mut()
                .expect("nothing is sent while disconnected")
                .from_client
                .push(request, now, random);
        }
    }

    fn connect(&mut self, leader: &mut Leader, now: Time, random: &mut Rng) {
        if self.session_id.take_if(|id| !leader.touch(*id, now)).is_some() {
            self.session.step(now, Session::expired);
        }
        let id = *self.session_id.get_or_insert_with(|| leader.open_session(now));
        self.link = Some(Follower::new(self.path.clone(), id, leader, now, random));
        self.session.step(now, |session| session.connected(now, TIMEOUT));
    }

    fn observe(&mut self, now: Time, random: &mut Rng, seen: &mut Seen) {
        for caller in self.callers.iter_mut().filter(|caller| !caller.granted) {
            match caller.ticket.as_ref().and_then(|ticket| ticket.outcome.get()) {
                Some(Ok(grant)) => {
                    seen.grants.push(grant.token);
                    (caller.granted, caller.acts_at) = (true, now + any_span(random));
                }
                Some(Err(error)) => {
                    seen.failures.push(error.kind());
                    (caller.ticket, caller.acts_at) = (None, now + any_span(random));
                }
                None => {
                    assert!(caller.ticket.is_none() || now < caller.must_know_by, "P7: a deadline was missed")
                }
            }
        }
    }

    fn act(&mut self, index: usize, now: Time, random: &mut Rng, seen: &mut Seen) {
        let caller = &mut self.callers[index];
        if now < caller.acts_at {
            return;
        }
        if let Some(ticket) = caller.ticket.take() {
            seen.losses += usize::from(ticket.loss(now).is_some());
            self.session.step(now, |session| session.leave(&ticket));
            assert!(!ticket.is_held(now));
            (caller.granted, caller.acts_at) = (false, now + any_span(random));
        } else if caller.rounds_left == 0 {
            caller.acts_at = Time::NEVER;
        } else {
            caller.rounds_left -= 1;
            let mut sometimes = || if random.u8(..5) == 0 { now + any_span(random) } else { Time::NEVER };
            let (deadline, cancel) = (sometimes(), sometimes());
            (caller.acts_at, caller.must_know_by) = (cancel, deadline.max(now + PATIENCE));
            let max_contenders = (random.u8(..6) == 0).then(|| random.usize(1..4));
            let wish = Wish {
                path: self.path.clone(),
                owner: Owner::unique(),
                identifier: "".into(),
                max_contenders,
                deadline,
            };
            caller.ticket = Some(self.session.step(now, |session| session.enqueue(wish)));
        }
    }
}
