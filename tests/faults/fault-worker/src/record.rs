//! What one acquire writes down. Each line goes out at once, so that a kill loses little.

use std::pin::pin;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use zklock::{Guard, Mutex, Result};

/// Nanoseconds between two reports of a hold that goes on.
const REPORT_GAP: i64 = 100_000_000;

fn now() -> i64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

pub struct Call {
    id: String,
    /// Its nodes carry the call's id.
    pub mutex: Mutex,
}

impl Call {
    /// `patience` is `forever` if the call may only end in a grant, and else `limited`.
    pub fn new(id: &str, mutex: &Mutex, patience: &str) -> Self {
        println!("asked {id} {} {patience}", mutex.path());
        Self { id: id.into(), mutex: mutex.clone().with_identifier(id).expect("ids are short") }
    }

    pub fn end(&self, outcome: &str) {
        println!("ended {} {outcome}", self.id);
    }

    /// Asks a granted guard every `period` whether it holds, also after a no, and releases it at `leave`.
    pub async fn attend(&self, outcome: Result<Guard>, period: Duration, leave: impl Future) {
        let guard = match outcome {
            Ok(guard) => guard,
            Err(error) => return self.end(&format!("{:?}", error.kind())),
        };
        println!("granted {} {}", self.id, guard.token());
        let mut witness = Witness { id: &self.id, unreported: None, reported_at: 0, said_no: false };
        let (mut leave, mut lost, mut signalled) = (pin!(leave), pin!(guard.lost()), false);
        loop {
            witness.look(&guard);
            tokio::select! {
                biased;
                _ = &mut leave => break,
                true = &mut lost, if !signalled => {
                    signalled = true;
                    println!("signalled {} {}", self.id, now());
                }
                () = tokio::time::sleep(period) => {}
            }
        }
        witness.look(&guard);
        witness.report();
        match guard.release().await {
            Ok(()) => self.end("Released"),
            Err(error) => self.end(&format!("{:?}", error.kind())),
        }
    }
}

struct Witness<'a> {
    id: &'a str,
    /// The times just before and after the latest yes. A pause can fall anywhere between the two.
    unreported: Option<(i64, i64)>,
    reported_at: i64,
    said_no: bool,
}

impl Witness<'_> {
    fn look(&mut self, guard: &Guard) {
        let (before, is_held, after) = (now(), guard.is_held(), now());
        if is_held {
            self.unreported = Some((before, after));
        }
        if !is_held || after - self.reported_at > REPORT_GAP {
            self.report();
        }
        if !is_held && !std::mem::replace(&mut self.said_no, true) {
            println!("unheld {} {after}", self.id);
        }
    }

    fn report(&mut self) {
        if let Some((before, after)) = self.unreported.take() {
            println!("held {} {before} {after}", self.id);
            self.reported_at = after;
        }
    }
}
