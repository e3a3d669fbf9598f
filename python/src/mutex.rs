use pyo3::prelude::*;
use zklock::ErrorKind;
use zklock::embed::{self, KeptGuard, Pending};

use crate::acquire::{self, Limits};
use crate::call::Call;
use crate::cancel::CancelToken;
use crate::contender::Contender;
use crate::error::OrRaise;
use crate::guard::Guard;
use crate::hold::Hold;
use crate::wait::wait;
use crate::{owner, process};

/// A fair, reentrant lock on one path, made by `Client.mutex`.
///
/// Use it in `with` or `async with`, as a decorator, or as a `threading.RLock`. The owner is the running
/// asyncio task, or else the greenlet or thread. Two mutexes for one path on one client are the same lock.
#[pyclass(module = "zklock", frozen, extends = Hold)]
pub struct Mutex(zklock::Mutex);

impl Mutex {
    pub fn new(py: Python<'_>, mutex: zklock::Mutex) -> PyResult<Bound<'_, Self>> {
        let hold = Hold::new(mutex.clone(), Limits::default());
        Bound::new(py, PyClassInitializer::from(hold).add_subclass(Self(mutex)))
    }

    fn own_guard(&self, py: Python<'_>) -> PyResult<zklock::Result<Guard>> {
        Ok(embed::guard_of(&self.0, owner::current(py)?).map(Guard))
    }

    fn start_contenders(&self, py: Python<'_>) -> PyResult<Pending<Vec<Contender>>> {
        process::enter(py)?;
        let mutex = self.0.clone();
        Ok(Pending::new(async move { Ok(mutex.contenders().await?.into_iter().map(Contender).collect()) }))
    }
}

#[pymethods]
impl Mutex {
    /// The path, in the form "/a/b".
    #[getter]
    fn path(&self) -> &str {
        self.0.path()
    }

    /// The guard of the caller's latest acquire that is not yet released, held or lost; or None.
    #[getter]
    fn guard(&self, py: Python<'_>) -> PyResult<Option<Guard>> {
        Ok(self.own_guard(py)?.ok())
    }

    /// The same lock with a limit on the wait, for `with`, `async with` or as a decorator.
    ///
    /// Entering raises Timeout after `timeout` seconds; None or -1 is forever.
    #[pyo3(signature = (timeout=None, *, cancel=None))]
    fn hold(&self, py: Python<'_>, timeout: Option<f64>, cancel: Option<Py<CancelToken>>) -> PyResult<Hold> {
        Ok(Hold::new(self.0.clone(), Limits::new(py, true, timeout, cancel)?))
    }

    /// Wait for the lock, as `threading.RLock.acquire` does. False means that someone else is ahead.
    ///
    /// A timeout of None or -1 is forever. A full queue is False without blocking, and QueueFull with it.
    /// Grants follow the order of arrival, and an interrupted wait leaves the queue.
    #[pyo3(signature = (blocking=true, timeout=None, *, cancel=None))]
    fn acquire(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = Bound::is_truthy)] blocking: bool,
        timeout: Option<f64>,
        cancel: Option<Py<CancelToken>>,
    ) -> PyResult<bool> {
        let limits = Limits::new(py, blocking, timeout, cancel)?;
        was_granted(py, blocking, acquire::blocking(py, &self.0, owner::current(py)?, &limits)?)
    }

    /// `acquire`, for asyncio. The owner is the task that calls it, even if `wait_for` runs it in another.
    #[pyo3(signature = (blocking=true, timeout=None, *, cancel=None))]
    fn acquire_async<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = Bound::is_truthy)] blocking: bool,
        timeout: Option<f64>,
        cancel: Option<Py<CancelToken>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (limits, owner) = (Limits::new(py, blocking, timeout, cancel)?, owner::current(py)?);
        acquire::coroutine(py, self.0.clone(), owner, limits, move |py, result| {
            was_granted(py, blocking, result)
        })
    }

    /// Release the caller's latest acquire, or raise NotOwner. See `Guard.release`.
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        self.own_guard(py)?.or_raise(py)?.release(py)
    }

    /// `release`, for asyncio. It starts at the call, and cancelling the await does not stop it.
    fn release_async<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.own_guard(py)?.or_raise(py)?.release_async(py)
    }

    /// The holder and then the waiters, of every library, in order.
    fn contenders(&self, py: Python<'_>) -> PyResult<Vec<Contender>> {
        wait(py, &self.start_contenders(py)?)?.or_raise(py)
    }

    /// `contenders`, for asyncio.
    fn contenders_async<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Call::of(self.start_contenders(py)?, |_, contenders| Ok(contenders)).into_coroutine(py)
    }

    fn __repr__(&self) -> String {
        format!("<zklock.Mutex {}>", self.0.path())
    }
}

/// A caller who blocks without a timeout does not look at the answer, so only a try hides `QueueFull`.
fn was_granted(py: Python<'_>, blocking: bool, result: zklock::Result<KeptGuard>) -> PyResult<bool> {
    match result {
        Err(error) if error.kind() == ErrorKind::Timeout || (!blocking && error.is_busy()) => Ok(false),
        result => result.map(|_| true).or_raise(py),
    }
}
