use std::sync::{Arc, Mutex, Weak};

use pyo3::prelude::*;
use zklock::Guard;
use zklock::embed::Pending;

use crate::under_gil;

/// Ends waits from another thread: pass it as `cancel=` to `acquire` or `hold`, and call `cancel()`.
///
/// One token serves any number of waits. asyncio tasks and greenlets need none: cancel or kill them.
#[pyclass(module = "zklock", frozen)]
pub struct CancelToken {
    /// `None` once it is cancelled.
    waits: Mutex<Option<Vec<Weak<Pending<Guard>>>>>,
}

#[pymethods]
impl CancelToken {
    #[new]
    fn new() -> Self {
        Self { waits: Mutex::new(Some(Vec::new())) }
    }

    /// Make every acquire with this token raise Cancelled, now and later. Held locks stay held.
    fn cancel(&self, py: Python<'_>) {
        let waits = under_gil(py, &self.waits).take();
        waits.iter().flatten().filter_map(Weak::upgrade).for_each(|wait| wait.cancel());
    }

    /// Whether `cancel` has been called.
    #[getter]
    pub fn is_cancelled(&self, py: Python<'_>) -> bool {
        under_gil(py, &self.waits).is_none()
    }
}

impl CancelToken {
    pub fn watch(&self, py: Python<'_>, wait: &Arc<Pending<Guard>>) {
        match &mut *under_gil(py, &self.waits) {
            Some(waits) => {
                if waits.len() == waits.capacity() {
                    waits.retain(|wait| wait.strong_count() > 0);
                }
                waits.push(Arc::downgrade(wait));
            }
            None => wait.cancel(),
        }
    }
}
