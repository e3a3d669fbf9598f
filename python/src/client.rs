use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use zklock::embed::Pending;

use crate::call::Call;
use crate::error::OrRaise;
use crate::mutex::Mutex;
use crate::options::{self, Argument};
use crate::process;
use crate::wait::wait;

/// A connection to ZooKeeper that any number of threads, tasks and forked processes share.
///
/// Creating one connects, or raises Unavailable or Denied; in asyncio use `await zklock.connect()`.
/// Leaving its `with` or `async with` block closes it.
///
/// hosts: "zk1:2181,zk2:2181" with an optional "/chroot", or a list of servers.
///     The default is the variable ZKLOCK_HOSTS, or else "127.0.0.1:2181".
/// session_timeout: seconds for which the server keeps the locks of a silent client (15).
/// connect_timeout: seconds that one attempt to reach the servers lasts (10).
/// retry_base, max_retries: the first pause between attempts, in seconds (1), and the number of
///     failures in a row that an acquire sits out (3).
/// digest, sasl: credentials, as (user, password).
/// tls_ca: a PEM file of authorities, which turns TLS on. tls_cert, tls_key: for mutual TLS.
/// acl: the ACL of created nodes, as entries like "world:anyone:r".
/// kazoo_compat: also create a node that kazoo can see, so that the two exclude each other.
#[pyclass(module = "zklock", frozen, weakref)]
pub struct Client(zklock::Client);

#[pymethods]
impl Client {
    #[new]
    #[pyo3(signature = (hosts=None, **options))]
    fn new(
        py: Python<'_>,
        hosts: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let options = options::read(py, hosts, options)?;
        process::enter(py)?;
        wait(py, &Pending::new(zklock::Client::connect(options)))?.map(Self).or_raise(py)
    }

    /// The lock at `path`. It sends nothing. "/a/b", "a/b" and "/a/b/" are the same lock.
    ///
    /// identifier: what `contenders` shows; by default the host, process id and program name.
    /// max_contenders: an acquire that finds so many in the queue, holder included, raises QueueFull.
    #[pyo3(signature = (path, *, identifier=None, max_contenders=None))]
    fn mutex<'py>(
        &self,
        py: Python<'py>,
        path: &str,
        identifier: Option<&str>,
        max_contenders: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Bound<'py, Mutex>> {
        let mut mutex = self.0.mutex(path).or_raise(py)?;
        if let Some(identifier) = identifier {
            mutex = mutex.with_identifier(identifier).or_raise(py)?;
        }
        if let Some(limit) = max_contenders {
            let limit = Argument("max_contenders", limit).count()?;
            mutex = mutex.with_max_contenders(limit as usize).or_raise(py)?;
        }
        Mutex::new(py, mutex)
    }

    /// Mark every guard lost, wake every waiter with Closed and end the session, in 2 s at most.
    ///
    /// Closing twice does no harm.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, &self.start_close())?.or_raise(py)
    }

    /// `close`, for asyncio.
    fn close_async<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Call::of(self.start_close(), |py, ()| Ok(py.None())).into_coroutine(py)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }

    fn __aenter__(this: Py<Self>, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Call::ready(this.into_any()).into_coroutine(py)
    }

    #[pyo3(signature = (*_exception))]
    fn __aexit__<'py>(&self, _exception: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.close_async(_exception.py())
    }

    fn __repr__(&self) -> String {
        format!("<zklock.{:?}>", self.0)
    }
}

impl Client {
    fn start_close(&self) -> Pending<()> {
        let client = self.0.clone();
        Pending::new(async move {
            client.close().await;
            Ok(())
        })
    }
}

/// Create a Client without blocking the event loop: `client = await zklock.connect(...)`.
///
/// The arguments are those of Client.
#[pyfunction]
#[pyo3(signature = (hosts=None, **options))]
pub fn connect<'py>(
    py: Python<'py>,
    hosts: Option<&Bound<'_, PyAny>>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let options = options::read(py, hosts, options)?;
    process::enter(py)?;
    Call::of(Pending::new(zklock::Client::connect(options)), |_, client| Ok(Client(client)))
        .into_coroutine(py)
}
