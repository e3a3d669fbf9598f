use std::os::fd::{AsFd, IntoRawFd};
use std::rc::Rc;

use futures_util::{FutureExt, TryFutureExt};
use napi::Env;
use napi::bindgen_prelude::{Either3, Either7, Null, i64n};
use napi_derive::napi;
use zklock::embed::{self, KeptGuard, Wakeups};

use crate::Client;
use crate::options::ClientOptions;
use crate::tables::{Id, Outcome, Tables};
use crate::values::{Contender, Failure, Reply, reply};

type Taken = Either7<(), Null, bool, Id, Client, Vec<Contender>, Failure>;

/// The core as one JavaScript thread sees it: the main one, or a worker.
#[napi]
pub struct Host {
    tables: Rc<Tables>,
}

#[napi]
impl Host {
    /// Also arranges for the thread's locks to be freed once its code has stopped.
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env) -> napi::Result<Self> {
        let wakeups = Wakeups::new().map_err(|error| napi::Error::from_reason(error.to_string()))?;
        let tables = Rc::new(Tables::new(wakeups));
        env.add_env_cleanup_hook(tables.clone(), |tables| tables.give_up_all())?;
        // `process.exit` skips the main thread's hook, but stops every worker before it calls C's `exit`.
        embed::free_held_locks_at_exit();
        Ok(Self { tables })
    }

    /// A descriptor for the caller to own, on which a byte arrives when [`Self::drain`] has news.
    #[napi(catch_unwind)]
    pub fn open_descriptor(&self) -> napi::Result<i32> {
        Ok(self.tables.wakeups.as_fd().try_clone_to_owned()?.into_raw_fd())
    }

    /// The calls that are worth a [`Self::take`].
    #[napi(catch_unwind)]
    pub fn drain(&self) -> Vec<Id> {
        self.tables.wakeups.drain().into_iter().map(|call| call as Id).collect()
    }

    /// A call's result, or `undefined` while it runs. A grant is the caller's from here on.
    #[napi(catch_unwind)]
    pub fn take(&self, call: Id) -> Taken {
        match self.tables.take(call) {
            None => Taken::A(()),
            Some(Ok(Outcome::Nothing)) => Taken::B(Null),
            Some(Ok(Outcome::Fired(fired))) => Taken::C(fired),
            Some(Ok(Outcome::Grant(guard))) => Taken::D(self.tables.keep(guard.into())),
            Some(Ok(Outcome::Client(client))) => Taken::E(Client::new(client, self.tables.clone())),
            Some(Ok(Outcome::Contenders(queue))) => Taken::F(queue.into_iter().map(Into::into).collect()),
            Some(Err(error)) => Taken::G(error.into()),
        }
    }

    /// Ends a call, and releases its grant if one has come.
    #[napi(catch_unwind)]
    pub fn cancel(&self, call: Id) {
        self.tables.cancel(call);
    }

    /// Starts a call that ends with a client.
    #[napi(catch_unwind)]
    pub fn connect(&self, options: ClientOptions) -> Reply<Id> {
        let start = |options| self.tables.start(zklock::Client::connect(options).map_ok(Outcome::Client));
        reply(zklock::Options::try_from(options).map(start))
    }

    /// The fencing token of a guard that is not yet released.
    #[napi(catch_unwind)]
    pub fn token(&self, guard: Id) -> Option<i64n> {
        self.tables.guard(guard, KeptGuard::token).map(i64n)
    }

    /// See [`KeptGuard::is_held`].
    #[napi(catch_unwind)]
    pub fn is_held(&self, guard: Id) -> bool {
        self.tables.guard(guard, KeptGuard::is_held) == Some(true)
    }

    /// See [`KeptGuard::loss`].
    #[napi(catch_unwind)]
    pub fn loss(&self, guard: Id) -> Option<Failure> {
        self.tables.guard(guard, KeptGuard::loss)?.map(Into::into)
    }

    /// See [`KeptGuard::is_revoke_requested`].
    #[napi(catch_unwind)]
    pub fn is_revoke_requested(&self, guard: Id) -> bool {
        self.tables.guard(guard, KeptGuard::is_revoke_requested) == Some(true)
    }

    /// Starts a call of [`KeptGuard::lost`], unless the guard is released.
    #[napi(catch_unwind)]
    pub fn watch_loss(&self, guard: Id) -> Option<Id> {
        self.tables.guard(guard, KeptGuard::lost).map(|signal| self.watch(signal))
    }

    /// Starts a call of [`KeptGuard::revoke_requested`], unless the guard is released.
    #[napi(catch_unwind)]
    pub fn watch_revoke(&self, guard: Id) -> Option<Id> {
        self.tables.guard(guard, KeptGuard::revoke_requested).map(|signal| self.watch(signal))
    }

    /// Releases a guard. It gives a call only if the server has to confirm.
    #[napi(catch_unwind)]
    pub fn release(&self, guard: Id) -> Either3<Null, Id, Failure> {
        let Some(guard) = self.tables.remove_guard(guard) else { return Either3::A(Null) };
        let mut release = Box::pin(guard.release());
        match (&mut release).now_or_never() {
            Some(Ok(())) => Either3::A(Null),
            Some(Err(error)) => Either3::C(error.into()),
            None => Either3::B(self.tables.start(release.map_ok(|()| Outcome::Nothing))),
        }
    }
}

impl Host {
    fn watch(&self, signal: impl Future<Output = bool> + Send + 'static) -> Id {
        self.tables.start(signal.map(|fired| Ok(Outcome::Fired(fired))))
    }
}
