//! A caller who takes one lock again and again, in every way that there is to ask and to give up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{sleep, timeout};
use zklock::Mutex;

use crate::record::Call;

const LOOK_EVERY: Duration = Duration::from_millis(5);

pub async fn run(
    name: String,
    mutex: Mutex,
    longest_hold: Duration,
    mut random: fastrand::Rng,
    finishing: Arc<AtomicBool>,
) {
    let is_finishing = || finishing.load(Ordering::Relaxed);
    let bounded = mutex.clone().with_max_contenders(4).expect("the limit is positive");
    for round in (0..).take_while(|_| !is_finishing()) {
        let id = format!("{name}.{round}");
        // Mostly within a few round trips, so that it strikes at every step.
        let patience = Duration::from_millis(200).mul_f64(random.f64().powi(4));
        let way = random.u8(..16);
        let call = match way {
            0 => Call::new(&id, &bounded, "limited"),
            1..4 => Call::new(&id, &mutex, "limited"),
            _ => Call::new(&id, &mutex, "forever"),
        };
        let outcome = match way {
            1 => Ok(call.mutex.acquire_timeout(Duration::ZERO).await),
            2 => Ok(call.mutex.acquire_timeout(patience).await),
            3 => timeout(patience, call.mutex.acquire()).await,
            _ => Ok(call.mutex.acquire().await),
        };
        let mut left = longest_hold.mul_f64(random.f64());
        let work = async {
            tokio::task::yield_now().await;
            while !left.is_zero() && !is_finishing() {
                let step = left.min(Duration::from_millis(100));
                sleep(step).await;
                left -= step;
            }
        };
        match outcome {
            Ok(outcome) => call.attend(outcome, LOOK_EVERY, work).await,
            Err(_) => call.end("Cancelled"),
        }
        if random.u8(..4) == 0 {
            sleep(Duration::from_millis(random.u64(..20))).await;
        }
    }
}
