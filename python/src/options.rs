//! The keyword arguments of `Client` and `connect`.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use zklock::{Options, embed};

use crate::error::{OrRaise, invalid};
use crate::lookup::Lookup;

pub fn read(
    py: Python<'_>,
    hosts: Option<&Bound<'_, PyAny>>,
    keywords: Option<&Bound<'_, PyDict>>,
) -> PyResult<Options> {
    let mut options = Options::new();
    if let Some(hosts) = hosts {
        options = options.hosts(Argument("hosts", hosts).texts()?.join(","));
    }
    let (mut cert, mut key) = (None, None);
    for (name, value) in keywords.into_iter().flatten() {
        let name: String = name.extract()?;
        let argument = Argument(&name, &value);
        let given = !value.is_none();
        match name.as_str() {
            "session_timeout" => options = options.session_timeout(argument.seconds()?),
            "connect_timeout" => options = options.connect_timeout(argument.seconds()?),
            "retry_base" => options = options.retry_base(argument.seconds()?),
            "max_retries" => options = options.max_retries(argument.count()?),
            "kazoo_compat" => options = options.kazoo_compat(argument.read("True or False")?),
            "digest" | "sasl" | "tls_ca" | "tls_cert" | "tls_key" | "acl" if !given => {}
            "digest" => {
                let [user, password] = argument.credentials()?;
                options = options.digest(user, password);
            }
            "sasl" => {
                let [user, password] = argument.credentials()?;
                options = options.sasl(user, password);
            }
            "tls_ca" => options = options.tls_ca(argument.file()?),
            "tls_cert" => cert = Some(argument.file()?),
            "tls_key" => key = Some(argument.file()?),
            "acl" => options = options.acl(argument.texts()?),
            _ => return Err(PyTypeError::new_err(format!("a client has no option {name:?}"))),
        }
    }
    match (cert, key) {
        (Some(cert), Some(key)) => Ok(options.tls_identity(cert, key)),
        (None, None) => Ok(options),
        _ => Err(invalid(py, "tls_cert and tls_key must be given together")),
    }
}

/// A named value from the caller.
pub struct Argument<'a, 'py>(pub &'a str, pub &'a Bound<'py, PyAny>);

impl<'py> Argument<'_, 'py> {
    /// Drops Python's own error, which could quote a password.
    fn read<T: FromPyObjectOwned<'py>>(&self, expected: &str) -> PyResult<T> {
        self.1.extract().map_err(|_| self.wrong_type(expected))
    }

    fn wrong_type(&self, expected: &str) -> PyErr {
        PyTypeError::new_err(format!("{} must be {expected}", self.0))
    }

    fn seconds(&self) -> PyResult<std::time::Duration> {
        embed::duration(self.0, self.read("a number of seconds")?).or_raise(self.1.py())
    }

    pub fn count(&self) -> PyResult<u32> {
        match self.read::<i64>("an integer")? {
            ..0 => Err(invalid(self.1.py(), &format!("{} must not be negative", self.0))),
            count => Ok(count.try_into().unwrap_or(u32::MAX)),
        }
    }

    fn texts(&self) -> PyResult<Vec<String>> {
        let expected = "a string or a list of strings";
        if self.1.is_instance_of::<PyString>() { Ok(vec![self.read(expected)?]) } else { self.read(expected) }
    }

    fn credentials(&self) -> PyResult<[String; 2]> {
        let expected = "a pair of strings, (user, password)";
        self.read::<Vec<String>>(expected)?.try_into().map_err(|_| self.wrong_type(expected))
    }

    fn file(&self) -> PyResult<PathBuf> {
        static FSDECODE: Lookup = Lookup::new("os", "fsdecode");
        let path = FSDECODE.call(self.1.py(), (self.1,));
        path.map_err(|_| self.wrong_type("the path of a PEM file"))?.extract()
    }
}
