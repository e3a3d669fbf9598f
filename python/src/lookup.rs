//! Cached names from Python modules.
//!
//! pyo3's own cells let go of the GIL while they are filled, so a fork at that moment would leave them
//! locked in the child. These are filled in one step.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::callout;

/// An interned string.
pub struct Name(&'static str, OnceLock<Py<PyString>>);

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Self(text, OnceLock::new())
    }

    pub fn get<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        self.1.get_or_init(|| PyString::intern(py, self.0).unbind()).bind(py)
    }
}

/// An attribute of a module.
pub struct Lookup {
    module: Name,
    attribute: &'static str,
    found: OnceLock<Py<PyAny>>,
}

impl Lookup {
    pub const fn new(module: &'static str, attribute: &'static str) -> Self {
        Self { module: Name::new(module), attribute, found: OnceLock::new() }
    }

    /// Imports the module if it must.
    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        match self.found.get() {
            Some(found) => Ok(found.bind(py)),
            None => Ok(self.keep(callout::import(py, self.module.0)?.getattr(self.attribute)?)),
        }
    }

    pub fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        callout::call(self.get(py)?, arguments)
    }

    /// `None` until the program itself has imported the module.
    pub fn if_imported<'py>(&self, py: Python<'py>) -> PyResult<Option<&Bound<'py, PyAny>>> {
        static MODULES: Lookup = Lookup::new("sys", "modules");
        if let Some(found) = self.found.get() {
            return Ok(Some(found.bind(py)));
        }
        let Some(module) = MODULES.get(py)?.cast::<PyDict>()?.get_item(self.module.get(py))? else {
            return Ok(None);
        };
        Ok(module.getattr_opt(self.attribute)?.map(|found| self.keep(found)))
    }

    fn keep<'py>(&self, found: Bound<'py, PyAny>) -> &Bound<'py, PyAny> {
        let py = found.py();
        self.found.get_or_init(|| found.unbind()).bind(py)
    }
}
