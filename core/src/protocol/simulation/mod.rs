//! The real queue and lease against a model of an ensemble, in virtual time, under faults from a seed.

mod follower;
mod leader;
mod process;

use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;

use self::leader::Leader;
use self::process::{Process, Seen};
use super::{COUNTER_LIMIT, Path};
use crate::ErrorKind;
use crate::clock::Time;

const TIMEOUT: Duration = Duration::from_secs(4);
const SCHEDULES: u64 = 4000;

/// From nothing to twice the session timeout, with every scale in between about as likely.
fn any_span(random: &mut Rng) -> Duration {
    (TIMEOUT * 2 / [u32::MAX, 4000, 400, 20, 4, 1][random.usize(..6)]).mul_f64(random.f64())
}

#[derive(Clone, Copy)]
struct Faults {
    /// Stalls, cuts and pauses.
    network: bool,
    /// Deletions by hand, which P1 excepts.
    deletions: bool,
}

struct Run {
    random: Rng,
    now: Time,
    leader: Leader,
    processes: Vec<Process>,
    faults: Faults,
    last_token: i64,
    last_deletion: Option<Time>,
}

impl Run {
    fn new(seed: u64, faults: Faults) -> Self {
        let (mut random, now, path) = (Rng::with_seed(seed), Time::default() + TIMEOUT, Path::from("/lock"));
        let mut leader = Leader::default();
        if random.u8(..8) == 0 {
            (leader.counter, leader.parent_had_child) = (Some(COUNTER_LIMIT - random.i64(0..10)), true);
        }
        let processes = (0..random.usize(1..7)).map(|_| Process::new(&path, now, &mut random)).collect();
        Self { random, now, leader, processes, faults, last_token: 0, last_deletion: None }
    }

    fn play(&mut self, total: &mut Seen) {
        let (calm_from, stuck_at) = (self.now + TIMEOUT * 8, self.now + TIMEOUT * 200);
        let mut next_fault = self.now;
        while !self.processes.iter().all(Process::is_done) {
            if next_fault <= self.now {
                self.disturb();
                next_fault = if self.now < calm_from {
                    self.now + any_span(&mut self.random) / 2
                } else {
                    Time::NEVER
                };
            }
            self.step(next_fault, total);
            assert!(self.now < stuck_at, "stuck");
        }
        let settled = self.now + TIMEOUT * 3;
        while self.now < settled {
            self.step(settled, total);
        }
        assert!(self.leader.tree.is_empty(), "P6: left behind: {:?}", self.leader.tree.keys());
        assert!(
            self.leader.counter.is_none() || self.leader.parent_had_child,
            "P6: a parent is never reaped"
        );
        assert!(self.processes.iter().flat_map(|process| &process.link).all(|link| link.watches.is_empty()));
    }

    fn step(&mut self, at_latest: Time, total: &mut Seen) {
        let links = self.processes.iter().flat_map(|process| &process.link).map(|link| link.next());
        let next = self.processes.iter().map(Process::next).chain(links).min().unwrap();
        let now = self.now.max(next.min(self.leader.next_expiry()).min(at_latest));
        self.now = now;
        self.leader.expire(now);
        for process in &mut self.processes {
            if let Some(link) = &mut process.link {
                link.run(&mut self.leader, now, &mut self.random);
            }
            if process.next() <= now {
                let before = total.grants.len();
                process.run(&mut self.leader, now, &mut self.random, total);
                for &token in &total.grants[before..] {
                    assert!(self.faults.deletions || token > self.last_token, "P2, P4: out of order");
                    self.last_token = token;
                }
            }
        }
        if self.random.u8(..4) == 0 {
            self.leader.reap();
        }
        for link in self.processes.iter_mut().flat_map(|process| &mut process.link) {
            link.replicate(&self.leader, now, &mut self.random);
        }
        self.check_holders();
    }

    /// Paused processes are asked too: a thread may wake at any moment.
    fn check_holders(&self) {
        // P5 gives a connected holder a second to learn of a deletion.
        if self.last_deletion.is_some_and(|at| self.faults.network || self.now < at + Duration::from_secs(1))
        {
            return;
        }
        let tickets =
            self.processes.iter().flat_map(|process| &process.callers).flat_map(|caller| &caller.ticket);
        let mut holders = tickets.filter(|ticket| ticket.is_held(self.now));
        if let Some(Ok(grant)) = holders.next().and_then(|holder| holder.outcome.get()) {
            assert!(holders.next().is_none(), "P1: two holders");
            assert!(
                self.leader.tree.values().any(|node| node.token == grant.token),
                "P5: held without a node"
            );
        }
    }

    fn disturb(&mut self) {
        let (now, random) = (self.now, &mut self.random);
        let index = random.usize(..self.processes.len());
        let (process, until) = (&mut self.processes[index], now + any_span(random));
        match (self.faults, random.u8(..10), &mut process.link) {
            (Faults { deletions: true, .. }, kind @ (5 | 6), _) => {
                Rc::make_mut(&mut self.leader.tree).retain(|_, _| kind == 5 && random.u8(..3) > 0);
                self.leader.reap();
                self.last_deletion = Some(now);
            }
            (Faults { network: false, .. }, ..) => {}
            (_, 0, _) => process.paused_until = until,
            (_, 1 | 2, _) if process.paused_until <= now => {
                process.unreachable_until = until;
                process.disconnect(now);
            }
            // The case in which one write proves too little: its commit gets through, but no later ping's answer.
            (_, 3 | 4, Some(link)) => {
                link.stall(3, now + (TIMEOUT / 3).mul_f64(random.f64()));
                link.cut_up_after_next_write = true;
                process.unreachable_until = now + TIMEOUT * 2;
            }
            (_, _, Some(link)) => link.stall(random.u8(..4), until),
            _ => {}
        }
    }
}

fn explore(faults: Faults) -> Seen {
    let mut total = Seen::default();
    for seed in 0..SCHEDULES {
        let run = std::panic::AssertUnwindSafe(|| Run::new(seed, faults).play(&mut total));
        assert!(std::panic::catch_unwind(run).is_ok(), "the failing seed is {seed}");
    }
    assert!(total.grants.len() as u64 > SCHEDULES * 10);
    assert!(total.failures.contains(&ErrorKind::Timeout) && total.failures.contains(&ErrorKind::QueueFull));
    total
}

#[test]
fn without_faults_nothing_is_lost_or_unavailable() {
    let seen = explore(Faults { network: false, deletions: false });
    assert_eq!(seen.losses, 0);
    assert!(!seen.failures.contains(&ErrorKind::Unavailable));
}

#[test]
fn stalls_cuts_and_pauses_break_no_promise() {
    let seen = explore(Faults { network: true, deletions: false });
    assert!(seen.losses > 0 && seen.failures.contains(&ErrorKind::Unavailable));
}

#[test]
fn a_second_after_a_deletion_by_hand_there_is_one_holder_again() {
    assert!(explore(Faults { network: false, deletions: true }).losses > 0);
}

#[test]
fn under_every_fault_at_once_every_waiter_finishes_and_nothing_is_left() {
    assert!(explore(Faults { network: true, deletions: true }).losses > 0);
}
