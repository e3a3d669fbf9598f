//! A client's connection, through a follower of its own. The follower answers reads from its own copy of the
//! tree, and tells the leader of the session only when it is pinged.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;

use super::TIMEOUT;
use super::leader::{Leader, Tree};
use crate::clock::Time;
use crate::protocol::{Answer, NodeInfo, Op, Path, Refusal, Reply, Request};

/// A link that keeps its order and can stall.
pub struct Pipe<T> {
    queue: VecDeque<(Time, T)>,
    stalled_until: Time,
}

impl<T> Pipe<T> {
    fn new() -> Self {
        Self { queue: VecDeque::new(), stalled_until: Time::default() }
    }

    pub fn push(&mut self, message: T, now: Time, random: &mut Rng) {
        self.queue.push_back((now + Duration::from_micros(random.u64(1..3000)), message));
    }

    pub fn next(&self) -> Time {
        self.queue.front().map_or(Time::NEVER, |(due, _)| self.stalled_until.max(*due))
    }

    pub fn pop(&mut self, now: Time) -> Option<T> {
        (self.next() <= now).then(|| self.queue.pop_front().unwrap().1)
    }
}

enum Down {
    Ping,
    Commit(Tree, Option<Reply>),
}

enum Up {
    Touch,
    Write(Request),
}

pub struct Follower {
    pub from_client: Pipe<Request>,
    pub to_client: Pipe<Reply>,
    up: Pipe<Up>,
    down: Pipe<Down>,
    path: Path,
    session: u64,
    tree: Tree,
    last_sent: Tree,
    pub watches: BTreeSet<String>,
    /// Reads wait behind the session's own writes, which are `None` here.
    backlog: VecDeque<Option<Request>>,
    touched: bool,
    pub cut_up_after_next_write: bool,
    next_ping: Time,
}

impl Follower {
    pub fn new(path: Path, session: u64, leader: &Leader, now: Time, random: &mut Rng) -> Self {
        Self {
            from_client: Pipe::new(),
            to_client: Pipe::new(),
            up: Pipe::new(),
            down: Pipe::new(),
            path,
            session,
            tree: leader.tree.clone(),
            last_sent: leader.tree.clone(),
            watches: BTreeSet::new(),
            backlog: VecDeque::new(),
            touched: false,
            cut_up_after_next_write: false,
            next_ping: now + (TIMEOUT / 4).mul_f64(random.f64()),
        }
    }

    /// Stalls one of the four links.
    pub fn stall(&mut self, link: u8, until: Time) {
        *match link {
            0 => &mut self.from_client.stalled_until,
            1 => &mut self.to_client.stalled_until,
            2 => &mut self.up.stalled_until,
            _ => &mut self.down.stalled_until,
        } = until;
    }

    pub fn next(&self) -> Time {
        self.from_client.next().min(self.up.next()).min(self.down.next()).min(self.next_ping)
    }

    /// Passes on what the leader has committed for others.
    pub fn replicate(&mut self, leader: &Leader, now: Time, random: &mut Rng) {
        if !Rc::ptr_eq(&self.last_sent, &leader.tree) {
            self.last_sent = leader.tree.clone();
            self.down.push(Down::Commit(leader.tree.clone(), None), now, random);
        }
    }

    pub fn run(&mut self, leader: &mut Leader, now: Time, random: &mut Rng) {
        if self.next_ping <= now {
            // The longest half tick that a server allows for this timeout.
            self.next_ping = now + (TIMEOUT / 4 - Duration::from_millis(5));
            self.down.push(Down::Ping, now, random);
        }
        while let Some(request) = self.from_client.pop(now) {
            self.touched = true;
            match request.op {
                Op::Beat { write: false }
                | Op::List { sync: false }
                | Op::Watch { .. }
                | Op::Unwatch { .. } => {
                    self.backlog.push_back(Some(request));
                }
                _ => {
                    self.backlog.push_back(None);
                    self.up.push(Up::Write(request), now, random);
                }
            }
            self.serve_reads(now, random);
        }
        while let Some(message) = self.up.pop(now) {
            match message {
                Up::Touch => drop(leader.touch(self.session, now)),
                Up::Write(Request { path, sent, op }) if leader.heard.contains_key(&self.session) => {
                    let reply = Reply { path, sent, answer: leader.run(self.session, &op) };
                    self.last_sent = leader.tree.clone();
                    self.down.push(Down::Commit(leader.tree.clone(), Some(reply)), now, random);
                    if self.cut_up_after_next_write {
                        self.up.stalled_until = Time::NEVER;
                    }
                }
                Up::Write(_) => {}
            }
        }
        while let Some(message) = self.down.pop(now) {
            match message {
                Down::Ping if std::mem::take(&mut self.touched) => self.up.push(Up::Touch, now, random),
                Down::Ping => {}
                Down::Commit(tree, reply) => self.commit(tree, reply, now, random),
            }
        }
    }

    fn commit(&mut self, tree: Tree, reply: Option<Reply>, now: Time, random: &mut Rng) {
        self.tree = tree;
        for name in self.watches.clone().into_iter().filter(|name| !self.tree.contains_key(name)) {
            self.watches.remove(&name);
            let answer = Answer::Fired { name, deleted: true };
            self.to_client.push(Reply { path: self.path.clone(), sent: now, answer }, now, random);
        }
        if let Some(reply) = reply {
            self.backlog.pop_front();
            self.to_client.push(reply, now, random);
            self.serve_reads(now, random);
        }
    }

    fn serve_reads(&mut self, now: Time, random: &mut Rng) {
        while let Some(Request { path, sent, op }) = self.backlog.front_mut().and_then(Option::take) {
            self.backlog.pop_front();
            let answer = match op {
                Op::List { .. } => Answer::Listed(Ok(self.tree.keys().cloned().collect())),
                Op::Watch { name } => {
                    let info = self
                        .tree
                        .get(&name)
                        .map(|node| NodeInfo { token: node.token, revoke_requested: false });
                    self.watches.extend(info.as_ref().map(|_| name.clone()));
                    Answer::Read(name, info.ok_or(Refusal::NoNode))
                }
                Op::Unwatch { name } => {
                    self.watches.remove(&name);
                    continue;
                }
                _ => Answer::Beat { write: false },
            };
            self.to_client.push(Reply { path, sent, answer }, now, random);
        }
    }
}
