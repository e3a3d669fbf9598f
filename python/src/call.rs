//! The core's pending calls and wake-ups, for Python code to drive.

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use zklock::embed::{self, Pending};

use crate::error::{OrRaise, invalid};
use crate::lookup::Lookup;
use crate::under_gil;

/// Where a call stands after a poll.
pub enum Progress {
    Done(Py<PyAny>),
    Waiting(Step),
}

/// The rest of a call. Dropping it cancels the call.
pub struct Step(Box<Advance>);

type Advance = dyn FnOnce(Python<'_>, &Waker) -> PyResult<Progress> + Send;

impl Step {
    pub fn new(advance: impl FnOnce(Python<'_>, &Waker) -> PyResult<Progress> + Send + 'static) -> Self {
        Self(Box::new(advance))
    }

    /// Waits for `pending`, and hands its result to `finish` in the poll that returns it to Python.
    pub fn after<T: Send + 'static, R: for<'py> IntoPyObject<'py>>(
        pending: Arc<Pending<T>>,
        finish: impl FnOnce(Python<'_>, zklock::Result<T>) -> PyResult<R> + Send + 'static,
    ) -> Self {
        Self::new(move |py, waker| match pending.take(waker) {
            Some(result) => finish(py, result)?.into_py_any(py).map(Progress::Done),
            None => Ok(Progress::Waiting(Self::after(pending, finish))),
        })
    }

    pub fn advance(self, py: Python<'_>, waker: &Waker) -> PyResult<Progress> {
        self.0(py, waker)
    }
}

/// An id to be woken by.
pub fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A call that is under way.
#[pyclass(module = "zklock._native", frozen, generic)]
pub struct Call {
    /// What is posted when the call is worth polling again.
    #[pyo3(get)]
    id: u64,
    step: Mutex<Option<Step>>,
}

impl Call {
    pub fn new(step: Step) -> Self {
        Self { id: next_id(), step: Mutex::new(Some(step)) }
    }

    /// A call that raises the core's errors, and passes its value through `convert`.
    pub fn of<T: Send + 'static, R: for<'py> IntoPyObject<'py>>(
        pending: Pending<T>,
        convert: impl FnOnce(Python<'_>, T) -> PyResult<R> + Send + 'static,
    ) -> Self {
        Self::new(Step::after(pending.into(), |py, result| convert(py, result.or_raise(py)?)))
    }

    pub fn ready(value: Py<PyAny>) -> Self {
        Self::new(Step::new(|_, _| Ok(Progress::Done(value))))
    }

    pub fn into_coroutine(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        static FINISH: Lookup = Lookup::new("zklock._asyncio", "finish");
        FINISH.call(py, (self,))
    }
}

#[pymethods]
impl Call {
    /// The result in a tuple, or None while there is none; `wakeups` then gets the id in due course.
    #[pyo3(signature = (wakeups=None))]
    fn poll(&self, py: Python<'_>, wakeups: Option<&Wakeups>) -> PyResult<Option<(Py<PyAny>,)>> {
        let step = under_gil(py, &self.step).take();
        let step = step.ok_or_else(|| invalid(py, "the call has ended"))?;
        let waker = wakeups.map(|wakeups| wakeups.0.waker(self.id));
        match step.advance(py, waker.as_ref().unwrap_or(Waker::noop()))? {
            Progress::Done(value) => Ok(Some((value,))),
            Progress::Waiting(step) => {
                *under_gil(py, &self.step) = Some(step);
                Ok(None)
            }
        }
    }

    /// Give the call up, with any grant that was not yet taken.
    fn cancel(&self, py: Python<'_>) {
        // Dropped outside the lock, since it may own Python objects.
        let step = under_gil(py, &self.step).take();
        drop(step);
    }
}

/// Ids of calls to poll again, behind a descriptor that is readable while there are any.
#[pyclass(module = "zklock._native", frozen)]
pub struct Wakeups(pub embed::Wakeups);

#[pymethods]
impl Wakeups {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Self> {
        embed::Wakeups::new().map(Self).or_raise(py)
    }

    /// The descriptor.
    fn fileno(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }

    /// Add an id.
    fn post(&self, id: u64) {
        self.0.post(id);
    }

    /// Take the ids. It never blocks.
    fn drain(&self) -> Vec<u64> {
        self.0.drain()
    }

    /// Block the thread until there may be ids, and take them.
    fn wait(&self, py: Python<'_>) -> Vec<u64> {
        py.detach(|| self.0.wait(None))
    }
}
