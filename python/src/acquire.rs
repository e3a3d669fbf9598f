//! An acquire, blocking or as a coroutine.

use std::sync::Arc;
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use zklock::embed::{self, KeptGuard, Pending};
use zklock::{Error, ErrorKind, Guard, Mutex, Owner};

use crate::call::{Call, Progress, Step};
use crate::cancel::CancelToken;
use crate::error::{OrRaise, invalid};
use crate::wait::{gevent_switchboard, wait};
use crate::{owner, process};

/// What may end a wait early.
#[derive(Default)]
pub struct Limits {
    timeout: Option<Duration>,
    cancel: Option<Py<CancelToken>>,
}

impl Limits {
    /// Reads the arguments as `threading.RLock.acquire` does.
    pub fn new(
        py: Python<'_>,
        blocking: bool,
        timeout: Option<f64>,
        cancel: Option<Py<CancelToken>>,
    ) -> PyResult<Self> {
        let timeout = match (blocking, timeout.filter(|&seconds| seconds != -1.0)) {
            (true, Some(seconds)) => Some(embed::duration("the timeout", seconds).or_raise(py)?),
            (true, None) => None,
            (false, Some(_)) => return Err(invalid(py, "a non-blocking acquire takes no timeout")),
            (false, None) => Some(Duration::ZERO),
        };
        Ok(Self { timeout, cancel })
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        Self { timeout: self.timeout, cancel: self.cancel.as_ref().map(|cancel| cancel.clone_ref(py)) }
    }

    /// The result, if there is no need to queue.
    fn at_once(&self, py: Python<'_>, mutex: &Mutex, owner: Owner) -> Option<zklock::Result<KeptGuard>> {
        if self.cancel.as_ref().is_some_and(|cancel| cancel.get().is_cancelled(py)) {
            let message = format!("the acquire of {} was cancelled", mutex.path());
            return Some(Err(Error::new(ErrorKind::Cancelled, message)));
        }
        embed::reenter(mutex, owner)
    }

    fn queue(&self, py: Python<'_>, mutex: &Mutex, owner: Owner) -> PyResult<Arc<Pending<Guard>>> {
        process::enter(py)?;
        let pending = Arc::new(embed::acquire(mutex, owner, self.timeout));
        if let Some(cancel) = &self.cancel {
            cancel.get().watch(py, &pending);
        }
        Ok(pending)
    }
}

pub fn blocking(
    py: Python<'_>,
    mutex: &Mutex,
    owner: Owner,
    limits: &Limits,
) -> PyResult<zklock::Result<KeptGuard>> {
    if let Some(result) = limits.at_once(py, mutex, owner) {
        return Ok(result);
    }
    let parks_thread = limits.timeout != Some(Duration::ZERO) && gevent_switchboard(py)?.is_none();
    if parks_thread && owner::has_rival_on_this_thread(py, mutex, owner) {
        let message = format!(
            "a blocking acquire of {} could never succeed: another task of this thread is ahead, and cannot \
             run while the thread waits. In asyncio, use `async with`",
            mutex.path()
        );
        return Err(invalid(py, &message));
    }
    Ok(wait(py, &*limits.queue(py, mutex, owner)?)?.map(KeptGuard::from))
}

/// It joins the queue only when it is awaited. `finish` gets the grant in the step that returns to the
/// caller, so no cancellation can come between the two.
pub fn coroutine<R: for<'py> IntoPyObject<'py>>(
    py: Python<'_>,
    mutex: Mutex,
    owner: Owner,
    limits: Limits,
    finish: impl FnOnce(Python<'_>, zklock::Result<KeptGuard>) -> PyResult<R> + Send + 'static,
) -> PyResult<Bound<'_, PyAny>> {
    let start = Step::new(move |py, waker| {
        if let Some(result) = limits.at_once(py, &mutex, owner) {
            return finish(py, result)?.into_py_any(py).map(Progress::Done);
        }
        let pending = limits.queue(py, &mutex, owner)?;
        Step::after(pending, |py, result| finish(py, result.map(KeptGuard::from))).advance(py, waker)
    });
    Call::new(start).into_coroutine(py)
}
