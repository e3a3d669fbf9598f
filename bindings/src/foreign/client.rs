use std::sync::Arc;

use zklock::{Options, embed};

use super::Result;
use super::call::{Call, Outcome};
use super::lock::Mutex;

/// The core's options; each one that is absent keeps its default.
#[derive(uniffi::Record)]
pub struct Settings {
    hosts: Option<String>,
    session_timeout: Option<f64>,
    connect_timeout: Option<f64>,
    retry_base: Option<f64>,
    max_retries: Option<i64>,
    digest: Option<Credentials>,
    sasl: Option<Credentials>,
    tls_ca: Option<String>,
    tls_identity: Option<TlsIdentity>,
    acl: Option<Vec<String>>,
    kazoo_compat: bool,
}

/// A user and a password.
#[derive(uniffi::Record)]
pub struct Credentials {
    user: String,
    password: String,
}

/// The PEM files that a client shows, for mutual TLS.
#[derive(uniffi::Record)]
pub struct TlsIdentity {
    cert_file: String,
    key_file: String,
}

fn set<T>(options: Options, value: Option<T>, setter: fn(Options, T) -> Options) -> Options {
    value.into_iter().fold(options, setter)
}

impl Settings {
    fn into_options(self) -> zklock::Result<Options> {
        let time = |what, seconds: Option<f64>| seconds.map(|s| embed::duration(what, s)).transpose();
        let max_retries = self.max_retries.map(u32::try_from).transpose().map_err(|_| {
            zklock::Error::new(zklock::ErrorKind::InvalidArgument, "max_retries must be from 0 to 2^32 - 1")
        })?;
        let mut all = Options::new().kazoo_compat(self.kazoo_compat);
        all = set(all, self.hosts, Options::hosts);
        all = set(all, time("the session timeout", self.session_timeout)?, Options::session_timeout);
        all = set(all, time("the connect timeout", self.connect_timeout)?, Options::connect_timeout);
        all = set(all, time("the retry base", self.retry_base)?, Options::retry_base);
        all = set(all, max_retries, Options::max_retries);
        all = set(all, self.digest, |all, digest| all.digest(digest.user, digest.password));
        all = set(all, self.sasl, |all, sasl| all.sasl(sasl.user, sasl.password));
        all = set(all, self.tls_ca, Options::tls_ca);
        all = set(all, self.tls_identity, |all, files| all.tls_identity(files.cert_file, files.key_file));
        Ok(set(all, self.acl, Options::acl))
    }
}

/// Starts to connect.
#[uniffi::export]
fn connect(call: &Call, settings: Settings) -> Result<()> {
    let options = settings.into_options()?;
    call.start(async { zklock::Client::connect(options).await.map(Outcome::Client) })
}

/// A connection to ZooKeeper.
#[derive(uniffi::Object)]
pub struct Client(pub zklock::Client);

#[uniffi::export]
impl Client {
    /// The lock at `path`. It sends nothing.
    fn mutex(
        &self,
        path: &str,
        identifier: Option<String>,
        max_contenders: Option<i64>,
    ) -> Result<Arc<Mutex>> {
        let mut mutex = self.0.mutex(path)?;
        if let Some(identifier) = identifier {
            mutex = mutex.with_identifier(&identifier)?;
        }
        if let Some(limit) = max_contenders {
            // The core refuses 0, in words that fit a negative limit too.
            mutex = mutex.with_max_contenders(limit.try_into().unwrap_or(0))?;
        }
        Ok(Arc::new(Mutex(mutex)))
    }

    /// Starts to close. Kotlin's `close` is taken: it frees the handle.
    fn shut(&self, call: &Call) -> Result<()> {
        let client = self.0.clone();
        call.start(async move {
            client.close().await;
            Ok(Outcome::Done)
        })
    }
}
