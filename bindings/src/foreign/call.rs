use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, OnceLock};

use zklock::embed::{self, KeptGuard, Pending};
use zklock::{Error, ErrorKind};

use super::Result;
use super::client::Client;
use super::lock::{Contender, Guard};

/// One call that may have to wait. Make it, pass it to a method that starts it, wait until it has ended, and
/// read its result.
///
/// It exists before it starts so that a front can abandon it whenever an interrupt strikes: Ruby's Ctrl-C
/// cannot be put off, and could otherwise come between a start or a grant and the variable that records it.
#[derive(Default, uniffi::Object)]
pub struct Call {
    pending: OnceLock<Pending<Outcome>>,
    outcome: OnceLock<Outcome>,
}

pub enum Outcome {
    Done,
    Fired(bool),
    Client(zklock::Client),
    Contenders(Vec<zklock::Contender>),
    /// Dropping it releases the lock, so it is what a cancel finds.
    Grant(zklock::Guard),
    Kept(KeptGuard),
}

fn misuse(fault: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("the call {fault}"))
}

impl Call {
    pub fn start(&self, work: impl Future<Output = zklock::Result<Outcome>> + Send + 'static) -> Result<()> {
        Ok(self.pending.set(Pending::new(work)).map_err(|_| misuse("has been started before"))?)
    }

    fn advance(
        &self,
        take: impl FnOnce(&Pending<Outcome>) -> Option<zklock::Result<Outcome>>,
    ) -> Result<bool> {
        if self.outcome.get().is_none() {
            let pending = self.pending.get().ok_or_else(|| misuse("has not been started"))?;
            let Some(outcome) = take(pending).transpose()? else { return Ok(false) };
            self.outcome.get_or_init(|| match outcome {
                Outcome::Grant(guard) => Outcome::Kept(guard.into()),
                other => other,
            });
        }
        Ok(true)
    }
}

#[uniffi::export]
impl Call {
    /// A call that has not started.
    #[uniffi::constructor]
    fn new() -> Self {
        Self::default()
    }

    /// Blocks for `seconds` at most. True if the call has succeeded; its failure is thrown, once.
    pub fn wait_for(&self, seconds: f64) -> Result<bool> {
        let slice = embed::duration("the wait", seconds)?;
        self.advance(|pending| pending.wait_for(slice))
    }

    /// As `wait_for`, without blocking. After false, `wakeups` gets `id` when it is worth asking again.
    fn poll(&self, wakeups: &Wakeups, id: u64) -> Result<bool> {
        self.advance(|pending| pending.take(&wakeups.0.waker(id)))
    }

    /// Makes the call fail with `Cancelled`, unless a wait has seen it end. Any thread may call it.
    fn cancel(&self) {
        if let Some(pending) = self.pending.get() {
            pending.cancel();
        }
    }

    /// Cancels, and starts the release of a lock that the call has been granted. Only its waiter may call it.
    fn abandon(&self) {
        self.cancel();
        if let Some(Outcome::Kept(guard)) = self.outcome.get() {
            drop(guard.release());
        }
    }

    /// The result of a connect.
    fn client(&self) -> Result<Arc<Client>> {
        let Some(Outcome::Client(client)) = self.outcome.get() else { Err(misuse("has no client"))? };
        Ok(Arc::new(Client(client.clone())))
    }

    /// The result of an acquire.
    fn guard(&self) -> Result<Arc<Guard>> {
        let Some(Outcome::Kept(guard)) = self.outcome.get() else { Err(misuse("has no guard"))? };
        Ok(Arc::new(Guard(guard.clone())))
    }

    /// The result of a listing.
    fn contenders(&self) -> Result<Vec<Contender>> {
        let Some(Outcome::Contenders(found)) = self.outcome.get() else { Err(misuse("has no contenders"))? };
        Ok(found.iter().map(Contender::from).collect())
    }

    /// The result of a wait for a signal: false if the lock was released first.
    fn fired(&self) -> bool {
        matches!(self.outcome.get(), Some(Outcome::Fired(true)))
    }
}

/// Wake-ups for any number of calls, behind one descriptor. A forked child must make its own.
#[derive(uniffi::Object)]
pub struct Wakeups(embed::Wakeups);

#[uniffi::export]
impl Wakeups {
    /// Opens the descriptor.
    #[uniffi::constructor]
    fn new() -> Result<Self> {
        Ok(Self(embed::Wakeups::new()?))
    }

    /// It is readable while `drain` has ids to give.
    fn descriptor(&self) -> i32 {
        self.0.as_fd().as_raw_fd()
    }

    /// Adds `id` to the next `drain`.
    fn post(&self, id: u64) {
        self.0.post(id);
    }

    /// The ids posted since the last call.
    fn drain(&self) -> Vec<u64> {
        self.0.drain()
    }
}
