use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use zklock::embed::{self, KeptGuard, Pending};

use crate::call::Call;
use crate::callout;
use crate::error::OrRaise;
use crate::lookup::Lookup;
use crate::wait::{gevent_switchboard, wait};

/// One acquire of a lock. Garbage collection releases nothing.
#[pyclass(module = "zklock", frozen, eq, weakref)]
#[derive(PartialEq)]
pub struct Guard(pub KeptGuard);

#[pymethods]
impl Guard {
    /// The fencing token: larger than that of every earlier grant on this path.
    #[getter]
    fn token(&self) -> i64 {
        self.0.token()
    }

    /// The lock's path.
    #[getter]
    fn path(&self) -> &str {
        self.0.path()
    }

    /// False before anyone else can be granted the lock. It sends nothing, and never turns true again.
    #[getter]
    fn is_held(&self) -> bool {
        self.0.is_held()
    }

    /// Whether someone has asked for the lock back. The request releases nothing.
    #[getter]
    fn is_revoke_requested(&self) -> bool {
        self.0.is_revoke_requested()
    }

    /// Call `callback()` once if the lock is lost before its release; here and now if it is lost already.
    ///
    /// It runs on the event loop that registered it, in a greenlet under gevent, or else on a new thread.
    fn on_lost(&self, callback: &Bound<'_, PyAny>) -> PyResult<()> {
        call_on(self.0.loss().is_some(), self.0.lost(), callback)
    }

    /// As `on_lost`, for a request to give the lock back, such as Curator's Revoker makes.
    fn on_revoke(&self, callback: &Bound<'_, PyAny>) -> PyResult<()> {
        call_on(self.0.is_revoke_requested(), self.0.revoke_requested(), callback)
    }

    /// Release this acquire, from any thread or task. A second call does nothing.
    ///
    /// The owner's last release waits until the node is gone, 2 s at most. It raises LockLost if the lock
    /// was lost, and still counts.
    pub fn release(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, &embed::release(&self.0))?.or_raise(py)
    }

    /// `release`, for asyncio. It starts at the call, and cancelling the await does not stop it.
    pub fn release_async<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Call::of(embed::release(&self.0), |py, ()| Ok(py.None())).into_coroutine(py)
    }

    fn __hash__(&self) -> i64 {
        self.0.token()
    }

    fn __repr__(&self) -> String {
        let state = if self.0.is_held() { "held" } else { "not held" };
        format!("<zklock.Guard {} token={} {state}>", self.0.path(), self.0.token())
    }
}

fn call_on(
    already: bool,
    signal: impl Future<Output = bool> + Send + 'static,
    callback: &Bound<'_, PyAny>,
) -> PyResult<()> {
    static IS_ASYNC: Lookup = Lookup::new("inspect", "iscoroutinefunction");
    static CALL_ON: Lookup = Lookup::new("zklock._callbacks", "call_on");
    let py = callback.py();
    // An `async def` would be called and never awaited, so the loss would go unnoticed.
    if !callback.is_callable() || IS_ASYNC.call(py, (callback,))?.is_truthy()? {
        return Err(PyTypeError::new_err(
            "the callback must be a plain function, not async, without arguments",
        ));
    }
    if already {
        return callout::call(callback, ()).map(drop);
    }
    let signal = Call::of(Pending::new(async { Ok(signal.await) }), |_, fired| Ok(fired));
    match gevent_switchboard(py)? {
        Some(switchboard) => callout::call(&switchboard.getattr("call_on")?, (signal, callback)).map(drop),
        None => CALL_ON.call(py, (signal, callback)).map(drop),
    }
}
