use pyo3::prelude::*;
use zklock::{Error, ErrorKind};

use crate::callout;
use crate::lookup::Lookup;

/// The exception of the class that is named after the error's kind.
pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    static CLASSES: Lookup = Lookup::new("zklock._errors", "BY_CODE");
    let build = || callout::call(&CLASSES.get(py)?.get_item(error.kind().code())?, (error.to_string(),));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

pub fn invalid(py: Python<'_>, message: &str) -> PyErr {
    exception(py, &Error::new(ErrorKind::InvalidArgument, message))
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for zklock::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error))
    }
}
