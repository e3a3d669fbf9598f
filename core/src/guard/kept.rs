use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Guard;
use super::holds::Hold;
use crate::clock::Time;
use crate::protocol::Ticket;
use crate::runtime::{block_on, process};
use crate::{Error, Owner, Result};

/// A [`Guard`] for a language with garbage collection: it can be copied, and dropping it releases nothing.
/// Two are equal if they stand for the same acquire. Each method is that of [`Guard`].
#[derive(Clone)]
pub struct KeptGuard {
    pub(super) hold: Arc<Hold>,
    pub(super) level: u64,
}

impl From<Guard> for KeptGuard {
    fn from(guard: Guard) -> Self {
        guard.into_kept()
    }
}

impl KeptGuard {
    /// The lock's path.
    pub fn path(&self) -> &str {
        &self.hold.ticket.wish.path
    }

    /// See [`Guard::token`].
    pub fn token(&self) -> i64 {
        self.hold.token
    }

    /// See [`Guard::owner`].
    pub fn owner(&self) -> Owner {
        self.hold.ticket.wish.owner
    }

    /// See [`Guard::is_held`]. Also false once this guard is released, and in a forked child.
    pub fn is_held(&self) -> bool {
        !self.hold.is_inherited() && self.is_open() && self.hold.ticket.is_held(Time::now())
    }

    /// How long [`is_held`](Self::is_held) stays true if the server is never heard again; zero once it is
    /// false. It lets another process stop the work in time even if this one is frozen.
    pub fn held_for(&self) -> Duration {
        self.horizon().map_or(Duration::ZERO, |(lease_end, _)| lease_end - Time::now())
    }

    /// As [`held_for`](Self::held_for), until the server could grant the lock to someone else. That is a
    /// sixteenth of the session timeout later.
    pub fn exclusive_for(&self) -> Duration {
        self.horizon().map_or(Duration::ZERO, |(_, expiry)| expiry - Time::now())
    }

    fn horizon(&self) -> Option<(Time, Time)> {
        self.hold.ticket.horizon().filter(|_| self.is_held())
    }

    /// Whether this guard has yet to be released, be it held or lost.
    pub fn is_open(&self) -> bool {
        self.hold.levels().is_some_and(|levels| levels.open.iter().rev().any(|&open| open == self.level))
    }

    /// The `LockLost` error, if the lock has been lost.
    pub fn loss(&self) -> Option<Error> {
        self.hold.loss()
    }

    /// See [`Guard::is_revoke_requested`].
    pub fn is_revoke_requested(&self) -> bool {
        self.hold.ticket.is_revoke_requested()
    }

    /// See [`Guard::lost`].
    pub fn lost(&self) -> impl Future<Output = bool> + Send + use<> {
        self.signal(true, |ticket| ticket.loss(Time::now()).is_some())
    }

    /// See [`Guard::revoke_requested`].
    pub fn revoke_requested(&self) -> impl Future<Output = bool> + Send + use<> {
        self.signal(false, Ticket::is_revoke_requested)
    }

    fn signal(
        &self,
        if_inherited: bool,
        fired: fn(&Ticket) -> bool,
    ) -> impl Future<Output = bool> + Send + use<> {
        let hold = self.hold.clone();
        async move {
            if hold.is_inherited() {
                return if_inherited;
            }
            // The end is read first, so that an end by loss is never taken for a release.
            hold.ticket
                .until(|ticket| Some((ticket.has_ended(), fired(ticket))).filter(|s| s.0 || s.1))
                .await
                .1
        }
    }

    /// See [`Guard::on_lost`].
    pub fn on_lost(&self, callback: impl FnOnce() + Send + 'static) {
        call_on(self.loss().is_some(), self.lost(), callback);
    }

    /// See [`Guard::on_revoke`].
    pub fn on_revoke(&self, callback: impl FnOnce() + Send + 'static) {
        call_on(self.is_revoke_requested(), self.revoke_requested(), callback);
    }

    /// See [`Guard::release`]. Any thread may call it, and a second call does nothing.
    pub fn release(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (result, unconfirmed) = self.start_release();
        async move {
            match unconfirmed {
                Some(ticket) => result.and(ticket.confirmed().await),
                None => result,
            }
        }
    }

    pub(crate) fn release_blocking(&self) -> Result<()> {
        let (result, unconfirmed) = self.start_release();
        result.and(unconfirmed.map_or(Ok(()), |ticket| block_on(ticket.confirmed())))
    }

    /// The result so far, and the ticket if the server has yet to confirm.
    fn start_release(&self) -> (Result<()>, Option<Arc<Ticket>>) {
        let hold = &self.hold;
        let mut was_last = false;
        if let Some(mut levels) = hold.levels() {
            let Some(index) = levels.open.iter().rposition(|&open| open == self.level) else {
                return (Ok(()), None);
            };
            levels.open.remove(index);
            was_last = levels.open.is_empty() && !hold.is_inherited();
        }
        let unconfirmed = was_last.then(|| hold.shared.upgrade()).flatten().map(|shared| {
            shared.holds.remove(hold);
            shared.change(|session| session.leave(&hold.ticket));
            hold.ticket.clone()
        });
        (hold.loss().map_or(Ok(()), Err), unconfirmed)
    }
}

fn call_on(
    already: bool,
    signal: impl Future<Output = bool> + Send + 'static,
    callback: impl FnOnce() + Send + 'static,
) {
    if already {
        return callback();
    }
    // The I/O thread is running, since it granted the lock. A slow callback must not hold it up.
    if let Ok(io) = process::io() {
        io.spawn(async move {
            if signal.await {
                tokio::task::spawn_blocking(callback);
            }
        });
    }
}

impl PartialEq for KeptGuard {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.hold, &other.hold) && self.level == other.level
    }
}

impl Eq for KeptGuard {}

impl fmt::Debug for KeptGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut guard = f.debug_struct("Guard");
        guard
            .field("path", &self.path())
            .field("token", &self.token())
            .field("is_held", &self.is_held())
            .finish()
    }
}
