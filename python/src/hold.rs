//! `with`, `async with` and the decorator. The first is compiled for safety as well as speed: Python
//! cannot raise `KeyboardInterrupt` between a grant and its block, or between the block and its release.

use pyo3::prelude::*;
use zklock::embed::{self, Pending};

use crate::acquire::{self, Limits};
use crate::blocks::Blocks;
use crate::call::{Call, Step};
use crate::error::OrRaise;
use crate::guard::Guard;
use crate::lookup::Lookup;
use crate::owner;
use crate::wait::wait;

/// Holds a lock for a `with` or `async with` block, or for each call of a function that it decorates.
///
/// `Mutex.hold` makes one with a limit on the wait, and a Mutex is one without. Threads and tasks may share
/// it. Leaving the block raises LockLost if the lock was lost, unless another exception is in flight.
#[pyclass(module = "zklock", frozen, subclass, weakref)]
pub struct Hold {
    mutex: zklock::Mutex,
    limits: Limits,
    blocks: Blocks,
}

impl Hold {
    pub fn new(mutex: zklock::Mutex, limits: Limits) -> Self {
        Self { mutex, limits, blocks: Blocks::default() }
    }

    fn start_exit(&self, py: Python<'_>) -> PyResult<Option<Pending<()>>> {
        Ok(self.blocks.close(py, &self.mutex, owner::current(py)?)?.as_ref().map(embed::release))
    }
}

#[pymethods]
impl Hold {
    fn __enter__(&self, py: Python<'_>) -> PyResult<Guard> {
        let owner = owner::current(py)?;
        let outer = embed::guard_of(&self.mutex, owner).ok();
        let guard = acquire::blocking(py, &self.mutex, owner, &self.limits)?.or_raise(py)?;
        self.blocks.open(py, guard.clone(), outer);
        Ok(Guard(guard))
    }

    #[pyo3(signature = (kind, _exception, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _exception: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let py = kind.py();
        let Some(release) = self.start_exit(py)? else { return Ok(()) };
        leave(py, !kind.is_none(), wait(py, &release)?)
    }

    fn __aenter__(this: Py<Self>, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let (mutex, limits, owner) =
            (this.get().mutex.clone(), this.get().limits.clone_ref(py), owner::current(py)?);
        let outer = embed::guard_of(&mutex, owner).ok();
        acquire::coroutine(py, mutex, owner, limits, move |py, result| {
            let guard = result.or_raise(py)?;
            this.get().blocks.open(py, guard.clone(), outer);
            Ok(Guard(guard))
        })
    }

    #[pyo3(signature = (kind, _exception, _traceback, /))]
    fn __aexit__<'py>(
        &self,
        kind: &Bound<'py, PyAny>,
        _exception: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, failing) = (kind.py(), !kind.is_none());
        let call = match self.start_exit(py)? {
            Some(release) => Call::new(Step::after(release.into(), move |py, result| {
                leave(py, failing, result).map(|()| py.None())
            })),
            None => Call::ready(py.None()),
        };
        call.into_coroutine(py)
    }

    fn __call__<'py>(this: &Bound<'py, Self>, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        static DECORATE: Lookup = Lookup::new("zklock._decorator", "decorate");
        DECORATE.call(this.py(), (this, function))
    }
}

/// An exception in flight wins over the release's own.
fn leave(py: Python<'_>, failing: bool, released: zklock::Result<()>) -> PyResult<()> {
    if failing { Ok(()) } else { released.or_raise(py) }
}
