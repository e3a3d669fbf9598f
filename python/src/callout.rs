//! The only way in which this crate runs Python code.
//!
//! Before 3.14, Python ends a daemon thread that wants the GIL during finalization with `pthread_exit`.
//! That unwinds the stack, and aborts the process if it passes through the extension. pyo3 guards its own
//! waits for the GIL, but not calls. Here such a thread hangs until the process ends, as it does in 3.14.

use std::ffi::{CString, c_char};

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

// pyo3 declares these as functions that never unwind, and does not call them.
unsafe extern "C-unwind" {
    fn PyObject_CallObject(callable: *mut PyObject, arguments: *mut PyObject) -> *mut PyObject;
    fn PyImport_ImportModule(name: *const c_char) -> *mut PyObject;
}

struct HangIfUnwinding;

impl Drop for HangIfUnwinding {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

fn guarded(run: impl FnOnce() -> *mut PyObject) -> *mut PyObject {
    let guard = HangIfUnwinding;
    let result = run();
    std::mem::forget(guard);
    result
}

pub fn call<'py>(
    callable: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = callable.py();
    let arguments = arguments.into_pyobject(py).map_err(Into::into)?;
    // SAFETY: the GIL is held, both objects are alive, and the result is a new reference or null.
    unsafe {
        let result = guarded(|| PyObject_CallObject(callable.as_ptr(), arguments.as_ptr()));
        Bound::from_owned_ptr_or_err(py, result)
    }
}

pub fn import<'py>(py: Python<'py>, module: &str) -> PyResult<Bound<'py, PyAny>> {
    let module = CString::new(module)?;
    // SAFETY: the GIL is held, the name ends in a zero byte, and the result is a new reference or null.
    unsafe { Bound::from_owned_ptr_or_err(py, guarded(|| PyImport_ImportModule(module.as_ptr()))) }
}
