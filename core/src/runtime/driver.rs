//! The task that keeps one client connected, carries its requests and keeps its time.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_lite::future::poll_fn;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::shared::{CLIENT_CLOSED, Shared, Status};
use crate::clock::Time;
use crate::protocol::{PATIENCE, Request, Session};
use crate::zookeeper::{Broken, Connection, DialError, Dialer};
use crate::{Error, ErrorKind, Result};

/// tokio's clock stops during suspend. Looking at ours this often reports a loss soon after (P5).
const LONGEST_SLEEP: Duration = Duration::from_millis(500);
/// A connection that breaks sooner than this is not replaced at once, so that no fault makes us spin.
const SHORTEST_CONNECTION: Duration = Duration::from_millis(100);

pub(super) async fn run(shared: Arc<Shared>) {
    let _end = EndOnDrop(&shared);
    let mut pulse =
        Pulse { shared: &shared, sleep: Box::pin(sleep(Duration::ZERO)), armed_for: Time::default() };
    let mut dialer = Dialer::new(shared.config.clone());
    let mut last = None;
    while let Some(mut connection) = pulse.beside(reconnect(&shared, &mut dialer)).await {
        shared.status.send_replace(Status::Connected(connection.client()));
        let earliest_next = Instant::now() + SHORTEST_CONNECTION;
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

    /// The requests to send, or `None` once the client is closed.
    fn step(&mut self, also_wake: Time, change: impl FnOnce(&mut Session)) -> Option<Vec<Request>> {
        let abandoned = self.shared.abandoned.load(Acquire);
        let (wake, requests) = self.shared.step(change, |session, ()| {
            if abandoned && session.is_idle() {
                session.close(CLIENT_CLOSED);
            }
            (session.next_wake().min(also_wake), (!session.is_closed()).then(|| session.take_requests()))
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
            self.step(Time::NEVER, |_| ())?;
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
            let requests =
                self.step(give_up, |session| replies.drain(..).for_each(|reply| session.receive(reply)));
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

/// Makes attempts under the retry policy until one succeeds. Waiters give up on their own count (P8).
async fn reconnect(shared: &Shared, dialer: &mut Dialer) -> Connection {
    let config = &shared.config;
    let base = config.retry_base.min(Duration::from_secs(3600));
    let mut pauses = backoff(base, base * 8);
    // There is no long pause while the session, and with it every lock, may still be saved.
    let mut limit =
        config.connect_timeout.max(if dialer.has_session() { dialer.timeout() } else { Duration::ZERO });
    loop {
        let error = match attempt(shared, dialer, limit).await {
            Ok(connection) => return connection,
            Err(error) => error,
        };
        tracing::warn!(%error, "cannot connect");
        shared.change(|session| session.connect_failed(&error));
        shared.status.send_replace(Status::Failed(error));
        if shared.abandoned.load(Acquire) {
            shared.close_if(|session| !session.holds_anything());
        }
        sleep(SHORTEST_CONNECTION).await;
        let _ = timeout(pauses.next().unwrap_or(base), shared.demand.notified()).await;
        limit = config.connect_timeout;
    }
}

/// Tries the servers in turn, for at most `limit`.
async fn attempt(shared: &Shared, dialer: &mut Dialer, limit: Duration) -> Result<Connection> {
    let hosts = &shared.config.hosts;
    let (deadline, mut next) = (Time::now() + limit, fastrand::usize(..hosts.len()));
    let mut pauses =
        backoff(Duration::from_millis(20), (dialer.timeout() / 32).min(Duration::from_millis(500)));
    let mut patience = (dialer.timeout() / 4).clamp(Duration::from_millis(500), Duration::from_secs(4));
    let mut cause = format!("cannot reach ZooKeeper at {}: no answer", shared.config.host_list());
    loop {
        let mut refusals = Vec::new();
        for _ in hosts {
            let left = deadline - Time::now();
            if left.is_zero() {
                return Err(Error::new(ErrorKind::Unavailable, cause));
            }
            let host = &hosts[next];
            next = (next + 1) % hosts.len();
            match timeout(patience.min(left), dialer.dial(host)).await {
                Ok(Ok((connection, began))) => {
                    tracing::info!(%host, timeout = ?dialer.timeout(), "connected to ZooKeeper");
                    shared.change(|session| session.connected(began, dialer.timeout()));
                    return Ok(connection);
                }
                Ok(Err(DialError::Expired)) => {
                    tracing::warn!("the session has expired");
                    shared.change(Session::expired);
                }
                Ok(Err(DialError::Refused(error))) => refusals.push(error),
                Ok(Err(DialError::Unreachable(why))) => {
                    cause = format!("cannot reach ZooKeeper at {host}: {why}");
                    shared.change(|session| session.disconnected(&cause));
                }
                Err(_) => {}
            }
        }
        // Every server has had its turn, so this is not one server's own fault.
        if let Some(error) = refusals.pop() {
            return Err(error);
        }
        patience = patience.saturating_add(patience / 2);
        sleep(pauses.next().unwrap_or_default().min(deadline - Time::now())).await;
    }
}

fn backoff(first: Duration, longest: Duration) -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(longest)
        .with_jitter()
        .without_max_times()
        .build()
}

/// Tells the server, on a new connection if need be, so that the next waiters need not sit out the timeout.
async fn end_session(shared: &Shared, dialer: &mut Dialer, mut connection: Option<Connection>) {
    loop {
        if let Some(connection) = connection.take()
            && connection.end_session().await
        {
            return;
        }
        if !dialer.has_session() || shared.read(Session::is_idle) {
            return;
        }
        match attempt(shared, dialer, PATIENCE).await {
            Ok(resumed) => connection = Some(resumed),
            Err(_) => return,
        }
    }
}
