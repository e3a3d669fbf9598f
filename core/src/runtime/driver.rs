//! The task that keeps one client connected, carries its requests and keeps its time.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;

use futures_lite::future::poll_fn;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::reconnect::{LEAST_PAUSE, end_session, reconnect};
use super::shared::{CLIENT_CLOSED, Shared, Status};
use crate::Error;
use crate::clock::Time;
use crate::protocol::{PATIENCE, Request, Session};
use crate::zookeeper::{Broken, Connection, Dialer};

/// tokio's clock stops during suspend. Looking at ours this often reports a loss soon after (P5).
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

pub(super) async fn run(shared: Arc<Shared>) {
    let _end = EndOnDrop(&shared);
    let mut pulse =
        Pulse { shared: &shared, sleep: Box::pin(sleep(Duration::ZERO)), armed_for: Time::default() };
    let mut dialer = Dialer::new(shared.config.clone());
    let mut last = None;
    while let Some(mut connection) = pulse.beside(reconnect(&shared, &mut dialer)).await {
        shared.status.send_replace(Status::Connected(connection.client()));
        let _ = shared.first_attempt.set(Ok(()));
        let earliest_next = Instant::now() + LEAST_PAUSE;
        let served = pulse.serve(&mut connection, dialer.timeout() / 4).await;
        shared.status.send_replace(Status::Connecting);
        let Err(Broken(cause)) = served else {
            last = Some(connection);
            break;
        };
        drop(connection);
        tracing::warn!(cause, "disconnected from ZooKeeper");
        let cause = format!("the connection to ZooKeeper at {} broke: {cause}", shared.config.host_list());
        shared.change(|session| session.disconnected(&cause));
        pulse.beside(tokio::time::sleep_until(earliest_next)).await;
    }
    let _ = timeout(PATIENCE, end_session(&shared, &mut dialer, last)).await;
}

/// Also after a panic, no caller may be left waiting and no guard held.
struct EndOnDrop<'a>(&'a Shared);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.change(|session| {
            session.close("the client has stopped");
            session.ended();
        });
        self.0.status.send_replace(Status::Ended);
        let _ = self.0.first_attempt.set(Err(Error::closed(&self.0.config.host_list())));
        let _ = self.0.end.set(());
    }
}

/// Steps the session whenever a caller has changed it or its time has come.
struct Pulse<'a> {
    shared: &'a Shared,
    sleep: Pin<Box<Sleep>>,
    armed_for: Time,
}

impl Pulse<'_> {
    async fn next(&mut self) {
        tokio::select! {
            biased;
            () = self.shared.work.notified() => {}
            () = &mut self.sleep => self.armed_for = Time::NEVER,
        }
    }

    /// The requests to send, unless they are to be held back. `None` once the client is closed.
    fn step(
        &mut self,
        hold: bool,
        also_wake: Time,
        change: impl FnOnce(&mut Session),
    ) -> Option<Vec<Request>> {
        let (shared, looks_by) = (self.shared, if hold { self.armed_for } else { Time::NEVER });
        let (wake, requests) = shared.step(change, |session, ()| {
            if shared.is_abandoned() && session.is_idle() {
                session.close(CLIENT_CLOSED);
            }
            shared.looks_by.store(looks_by.0, Release);
            let requests = if hold { Vec::new() } else { session.take_requests() };
            (session.next_wake().min(also_wake), (!session.is_closed()).then_some(requests))
        });
        // Waking too early costs less than moving the timer at every step.
        if wake < self.armed_for || self.armed_for == Time::NEVER {
            let now = Time::now();
            self.armed_for = wake.min(now + LONGEST_SLEEP);
            self.sleep.as_mut().reset(Instant::now() + (self.armed_for - now));
        }
        requests
    }

    /// Keeps time while `work` runs without a connection. `None` if the client is closed first.
    async fn beside<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            self.step(false, Time::NEVER, |_| ())?;
            tokio::select! {
                output = &mut work => return Some(output),
                () = self.next() => {}
            }
        }
    }

    /// Carries requests until the client is closed or the connection breaks.
    async fn serve(&mut self, connection: &mut Connection, patience: Duration) -> Result<(), Broken> {
        let (mut replies, mut polled) = (Vec::new(), Ok(()));
        loop {
            // A follower that is cut off from its leader still answers the crate's pings, but no write.
            let give_up = connection.silent_since().map_or(Time::NEVER, |since| since + patience);
            let requests = self.step(connection.is_saturated(), give_up, |session| {
                replies.drain(..).for_each(|reply| session.receive(reply))
            });
            polled?;
            let Some(requests) = requests else { return Ok(()) };
            if give_up <= Time::now() {
                return Err(Broken(format!("no answer for {patience:?}")));
            }
            connection.send(requests);
            polled = tokio::select! {
                biased;
                polled = poll_fn(|cx| connection.poll(cx, &mut replies)) => polled,
                () = self.next() => Ok(()),
            };
        }
    }
}
