use std::sync::Arc;
use std::time::SystemTime;

use zklock::Owner;
use zklock::embed::{self, KeptGuard};

use super::Result;
use super::call::{Call, Outcome};

/// A lock on one path.
#[derive(uniffi::Object)]
pub struct Mutex(pub zklock::Mutex);

#[uniffi::export]
impl Mutex {
    /// The path, in the form `/a/b`.
    fn path(&self) -> String {
        self.0.path().into()
    }

    /// Starts an acquire. An infinite timeout is none.
    fn acquire(&self, call: &Call, owner: u64, timeout: f64) -> Result<()> {
        let timeout =
            (timeout != f64::INFINITY).then(|| embed::duration("the timeout", timeout)).transpose()?;
        let mutex = self.0.clone();
        call.start(async move { mutex.acquire_as(Owner::from_raw(owner), timeout).await.map(Outcome::Grant) })
    }

    /// The guard of the owner's latest acquire that is not yet released.
    fn guard_of(&self, owner: u64) -> Result<Arc<Guard>> {
        Ok(Arc::new(Guard(embed::guard_of(&self.0, Owner::from_raw(owner))?)))
    }

    /// Starts a listing.
    fn contenders(&self, call: &Call) -> Result<()> {
        let mutex = self.0.clone();
        call.start(async move { mutex.contenders().await.map(Outcome::Contenders) })
    }
}

/// One acquire of a lock. Freeing it releases nothing.
#[derive(uniffi::Object)]
pub struct Guard(pub KeptGuard);

#[uniffi::export]
impl Guard {
    /// The fencing token.
    fn token(&self) -> i64 {
        self.0.token()
    }

    /// False before anyone else can be granted the lock.
    fn is_held(&self) -> bool {
        self.0.is_held()
    }

    /// Whether someone has asked for the lock back.
    fn is_revoke_requested(&self) -> bool {
        self.0.is_revoke_requested()
    }

    /// Starts a wait for the loss signal.
    fn lost(&self, call: &Call) -> Result<()> {
        let signal = self.0.lost();
        call.start(async { Ok(Outcome::Fired(signal.await)) })
    }

    /// Starts a wait for a revoke request.
    fn revoke_requested(&self, call: &Call) -> Result<()> {
        let signal = self.0.revoke_requested();
        call.start(async { Ok(Outcome::Fired(signal.await)) })
    }

    /// Releases, here and now. The call waits for the server to confirm.
    fn release(&self, call: &Call) -> Result<()> {
        let confirmation = self.0.release();
        call.start(async { confirmation.await.map(|()| Outcome::Done) })
    }
}

/// A holder or waiter, as the server shows it.
#[derive(uniffi::Record)]
pub struct Contender {
    identifier: String,
    node: String,
    since: SystemTime,
    token: i64,
}

impl From<&zklock::Contender> for Contender {
    fn from(contender: &zklock::Contender) -> Self {
        let zklock::Contender { identifier, node, since, token, .. } = contender.clone();
        Self { identifier, node, since, token }
    }
}
