//! The critical sections, which count cycles and notice two holders.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::Result;

#[derive(Default)]
struct Room {
    taken: AtomicBool,
    left_at: AtomicU64,
}

pub struct Tally {
    began: Instant,
    rooms: Vec<Room>,
    hold_millis: AtomicU64,
    cycles: AtomicU64,
    overlaps: AtomicU64,
    handovers: Mutex<Vec<u64>>,
    stopped: AtomicBool,
}

impl Tally {
    pub fn new(rooms: usize) -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            rooms: (0..rooms).map(|_| Room::default()).collect(),
            hold_millis: AtomicU64::new(1),
            cycles: AtomicU64::new(0),
            overlaps: AtomicU64::new(0),
            handovers: Mutex::default(),
            stopped: AtomicBool::new(false),
        })
    }

    /// A thread's critical section.
    pub fn visit_blocking(&self, contender: usize) {
        if let Some(hold) = self.enter(contender) {
            std::thread::sleep(hold);
        }
        self.leave(contender);
    }

    /// A task's critical section.
    pub async fn visit(&self, contender: usize) {
        if let Some(hold) = self.enter(contender) {
            tokio::time::sleep(hold).await;
        }
        self.leave(contender);
    }

    /// Enters the contender's room, and gives the time to stay there.
    fn enter(&self, contender: usize) -> Option<Duration> {
        let room = self.room(contender);
        if room.taken.swap(true, SeqCst) {
            self.overlaps.fetch_add(1, SeqCst);
        }
        let millis = self.hold_millis.load(SeqCst);
        (millis > 0).then(|| {
            let handover = self.now().saturating_sub(room.left_at.load(SeqCst));
            self.handovers.lock().unwrap().push(handover);
            Duration::from_millis(millis)
        })
    }

    fn leave(&self, contender: usize) {
        let room = self.room(contender);
        self.cycles.fetch_add(1, SeqCst);
        room.left_at.store(self.now(), SeqCst);
        room.taken.store(false, SeqCst);
    }

    pub fn set_hold(&self, millis: u64) {
        self.hold_millis.store(millis, SeqCst);
    }

    pub fn count(&self) -> Vec<u64> {
        vec![self.now(), self.cycles.load(SeqCst), self.overlaps.load(SeqCst)]
    }

    pub fn take_handovers(&self) -> Vec<u64> {
        std::mem::take(&mut self.handovers.lock().unwrap())
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub fn is_running(&self) -> bool {
        !self.stopped.load(SeqCst)
    }

    /// Ends the process if a contender has failed, unless `stop` closed its client under it.
    pub fn finish(&self, outcome: Result<()>) {
        if let (Err(error), true) = (outcome, self.is_running()) {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    fn room(&self, contender: usize) -> &Room {
        &self.rooms[contender % self.rooms.len()]
    }

    fn now(&self) -> u64 {
        nanos_since(self.began)
    }
}

pub fn nanos_since(start: Instant) -> u64 {
    start.elapsed().as_nanos() as u64
}
