//! 30 threads share one client and one mutex, start together, and hold the lock one at a time.
//!
//! With a server from `make zookeeper`: `cargo run --release -p zklock-examples --bin threads`

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use zklock::Options;
use zklock::blocking::Client;

const THREADS: usize = 30;

fn main() -> zklock::Result<()> {
    let client = Client::connect(Options::new())?; // The hosts come from ZKLOCK_HOSTS.
    let mutex = client.mutex("/zklock-examples/threads")?;
    let start = Barrier::new(THREADS);
    let holders = AtomicUsize::new(0);

    let take_turn = |number: usize| {
        start.wait();
        let guard = mutex.acquire()?;
        assert_eq!(holders.fetch_add(1, SeqCst), 0, "two threads hold the lock");
        println!("thread {number:>2} holds the lock, with token {}", guard.token());
        thread::sleep(Duration::from_millis(10));
        holders.fetch_sub(1, SeqCst);
        guard.release()
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (1..=THREADS).map(|number| scope.spawn(move || take_turn(number))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a thread panicked"))
    })?;

    println!("{THREADS} threads held the lock, one at a time.");
    client.close();
    Ok(())
}
