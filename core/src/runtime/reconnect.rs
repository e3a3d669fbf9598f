//! Finding a server: which to try, for how long, and how long to pause in between.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{sleep, timeout};

use super::Shared;
use crate::clock::Time;
use crate::protocol::{PATIENCE, Session};
use crate::zookeeper::{Connection, DialError, Dialer};
use crate::{Error, ErrorKind, Result};

/// The least time from one connection or attempt to the next, so that no fault makes us spin.
pub(super) const LEAST_PAUSE: Duration = Duration::from_millis(100);

/// Makes attempts under the retry policy until one succeeds. Waiters give up on their own count (P8).
pub(super) async fn reconnect(shared: &Shared, dialer: &mut Dialer) -> Connection {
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
        let demand = shared.demand.notified();
        shared.change(|session| session.connect_failed(&error));
        let _ = shared.first_attempt.set(Err(error));
        if shared.is_abandoned() {
            shared.close_if(|session| !session.holds_anything());
        }
        let _ = tokio::join!(sleep(LEAST_PAUSE), timeout(pauses.next().unwrap_or(base), demand));
        limit = config.connect_timeout;
    }
}

/// Tries the servers in turn, for at most `limit`.
async fn attempt(shared: &Shared, dialer: &mut Dialer, limit: Duration) -> Result<Connection> {
    let deadline = Time::now() + limit;
    let mut pauses =
        backoff(Duration::from_millis(20), (dialer.timeout() / 32).min(Duration::from_millis(500)));
    let mut patience = (dialer.timeout() / 4).clamp(Duration::from_millis(500), Duration::from_secs(4));
    let mut cause = format!("cannot reach ZooKeeper at {}: no answer", shared.config.host_list());
    loop {
        let mut refusal = None;
        for _ in &shared.config.hosts {
            let left = deadline - Time::now();
            if left.is_zero() {
                return Err(Error::new(ErrorKind::Unavailable, cause));
            }
            let host = dialer.next_host();
            match timeout(patience.min(left), dialer.dial(&host)).await {
                Ok(Ok((connection, began))) => {
                    tracing::info!(%host, timeout = ?dialer.timeout(), "connected to ZooKeeper");
                    shared.change(|session| session.connected(began, dialer.timeout()));
                    return Ok(connection);
                }
                Ok(Err(DialError::Expired)) => {
                    tracing::warn!("the session has expired");
                    shared.change(Session::expired);
                }
                Ok(Err(DialError::Refused(error))) => refusal = Some(error),
                Ok(Err(DialError::Unreachable(why))) => {
                    cause = format!("cannot reach ZooKeeper at {host}: {why}");
                    shared.change(|session| session.disconnected(&cause));
                }
                Err(_) => {}
            }
        }
        // Every server has had its turn, so this is not one server's own fault.
        if let Some(error) = refusal {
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
pub(super) async fn end_session(shared: &Shared, dialer: &mut Dialer, mut connection: Option<Connection>) {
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
