use std::rc::Rc;
use std::time::Duration;

use napi_derive::napi;
use zklock::Owner;
use zklock::embed::{self, KeptGuard};

use crate::options::{MutexOptions, duration};
use crate::tables::{Id, Outcome, Tables};
use crate::values::{Reply, reply};

/// See [`zklock::Client`], which is dropped when this is collected.
#[napi]
pub struct Client {
    client: zklock::Client,
    tables: Rc<Tables>,
}

impl Client {
    pub(crate) fn new(client: zklock::Client, tables: Rc<Tables>) -> Self {
        Self { client, tables }
    }
}

#[napi]
impl Client {
    /// See [`zklock::Client::mutex`].
    #[napi(catch_unwind)]
    pub fn mutex(&self, path: String, options: MutexOptions) -> Reply<Mutex> {
        let mutex = self.client.mutex(&path).and_then(|mutex| options.apply(mutex));
        reply(mutex.map(|mutex| Mutex { mutex, tables: self.tables.clone() }))
    }

    /// Starts a call of [`zklock::Client::close`].
    #[napi(catch_unwind)]
    pub fn close(&self) -> Id {
        let client = self.client.clone();
        self.tables.start(async move {
            client.close().await;
            Ok(Outcome::Nothing)
        })
    }
}

/// See [`zklock::Mutex`]. An `owner` is a guard; one that is released stands for nobody.
#[napi]
pub struct Mutex {
    mutex: zklock::Mutex,
    tables: Rc<Tables>,
}

#[napi]
impl Mutex {
    /// See [`zklock::Mutex::path`].
    #[napi(catch_unwind)]
    pub fn path(&self) -> String {
        self.mutex.path().into()
    }

    /// A new guard if `owner` holds this lock.
    #[napi(catch_unwind)]
    pub fn reenter(&self, owner: Id, timeout_ms: Option<f64>) -> Option<Reply<Id>> {
        let owner = self.tables.guard(owner, KeptGuard::owner)?;
        let guard =
            timeout(timeout_ms).map_or_else(|bad| Some(Err(bad)), |_| embed::reenter(&self.mutex, owner))?;
        Some(reply(guard.map(|guard| self.tables.keep(guard))))
    }

    /// Starts a call that ends with a guard.
    #[napi(catch_unwind)]
    pub fn acquire(&self, owner: Option<Id>, timeout_ms: Option<f64>) -> Id {
        let (mutex, owner) = (self.mutex.clone(), self.owner_of(owner));
        self.tables
            .start(async move { mutex.acquire_as(owner, timeout(timeout_ms)?).await.map(Outcome::Grant) })
    }

    /// Starts a call that ends with a guard, or with `null` if the lock is taken.
    #[napi(catch_unwind)]
    pub fn try_acquire(&self, owner: Option<Id>) -> Id {
        let (mutex, owner) = (self.mutex.clone(), self.owner_of(owner));
        self.tables.start(async move {
            match mutex.acquire_as(owner, Some(Duration::ZERO)).await {
                Err(error) if error.is_busy() => Ok(Outcome::Nothing),
                result => result.map(Outcome::Grant),
            }
        })
    }

    /// Starts a call of [`zklock::Mutex::contenders`].
    #[napi(catch_unwind)]
    pub fn contenders(&self) -> Id {
        let mutex = self.mutex.clone();
        self.tables.start(async move { mutex.contenders().await.map(Outcome::Contenders) })
    }
}

impl Mutex {
    fn owner_of(&self, guard: Option<Id>) -> Owner {
        guard.and_then(|guard| self.tables.guard(guard, KeptGuard::owner)).unwrap_or_else(Owner::unique)
    }
}

fn timeout(timeout_ms: Option<f64>) -> zklock::Result<Option<Duration>> {
    timeout_ms.map(|timeout_ms| duration("timeoutMs", timeout_ms)).transpose()
}
