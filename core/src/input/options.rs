use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use zookeeper_client::Acl;

use super::{Host, Tls, acl, hosts};
use crate::{Error, Result};

/// How a client connects. Values are checked when it does. A host string converts into options.
///
/// ```
/// # use std::time::Duration;
/// let options = zklock::Options::new().hosts("zk1,zk2,zk3/shop").session_timeout(Duration::from_secs(30));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    hosts: Option<String>,
    session_timeout: Duration,
    connect_timeout: Duration,
    retry_base: Duration,
    max_retries: u32,
    digest: Option<Secret<(String, String)>>,
    sasl: Option<Secret<(String, String)>>,
    tls_ca: Option<PathBuf>,
    tls_identity: Option<(PathBuf, PathBuf)>,
    acl: Option<Secret<Vec<String>>>,
    kazoo_compat: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            hosts: None,
            session_timeout: Duration::from_secs(15),
            connect_timeout: Duration::from_secs(10),
            retry_base: Duration::from_secs(1),
            max_retries: 3,
            digest: None,
            sasl: None,
            tls_ca: None,
            tls_identity: None,
            acl: None,
            kazoo_compat: false,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The servers, as `zk1:2181,zk2:2181` with an optional `/chroot` that must exist.
    /// The default is the variable `ZKLOCK_HOSTS`, or else `127.0.0.1:2181`.
    pub fn hosts(self, hosts: impl Into<String>) -> Self {
        Self { hosts: Some(hosts.into()), ..self }
    }

    /// How long the server keeps the locks of a silent client; 15 s by default.
    /// It is at least 1 s, and the server clamps it to its own range, normally 4 to 40 s.
    pub fn session_timeout(self, session_timeout: Duration) -> Self {
        Self { session_timeout, ..self }
    }

    /// How long one attempt to reach the servers lasts; 10 s by default. The first attempt after a break
    /// lasts at least the session timeout, for as long as the session may be saved.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// The pause after a failed attempt to reconnect; 1 s by default. It doubles, with jitter.
    pub fn retry_base(self, retry_base: Duration) -> Self {
        Self { retry_base, ..self }
    }

    /// How many failures in a row an acquire sits out before it gives `Unavailable`; 3 by default.
    pub fn max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Credentials for the `digest` scheme.
    pub fn digest(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { digest: Some(Secret((user.into(), password.into()))), ..self }
    }

    /// Credentials for SASL DIGEST-MD5.
    pub fn sasl(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { sasl: Some(Secret((user.into(), password.into()))), ..self }
    }

    /// Turns TLS on, trusting the authorities in this PEM file.
    pub fn tls_ca(self, ca_file: impl Into<PathBuf>) -> Self {
        Self { tls_ca: Some(ca_file.into()), ..self }
    }

    /// The PEM certificate and key that this client shows, for mutual TLS. Needs [`tls_ca`](Self::tls_ca).
    pub fn tls_identity(self, cert_file: impl Into<PathBuf>, key_file: impl Into<PathBuf>) -> Self {
        Self { tls_identity: Some((cert_file.into(), key_file.into())), ..self }
    }

    /// The ACL of created nodes and parents, as entries like `sasl:billing:cdrwa` or `world:anyone:r`.
    ///
    /// By default a client with credentials keeps all rights and lets everyone read; one without makes
    /// open nodes.
    pub fn acl(self, entries: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { acl: Some(Secret(entries.into_iter().map(Into::into).collect())), ..self }
    }

    /// Also creates a node that kazoo can see, so that this client and kazoo exclude each other.
    pub fn kazoo_compat(self, kazoo_compat: bool) -> Self {
        Self { kazoo_compat, ..self }
    }

    pub(crate) fn check(self) -> Result<Config> {
        let from_environment = || std::env::var("ZKLOCK_HOSTS").ok().filter(|hosts| !hosts.trim().is_empty());
        let hosts = self.hosts.or_else(from_environment);
        let (hosts, chroot) = hosts::parse(hosts.as_deref().unwrap_or("127.0.0.1:2181"))?;
        for (name, timeout) in [("session", self.session_timeout), ("connect", self.connect_timeout)] {
            if timeout < Duration::from_millis(1) {
                return Err(Error::invalid(format!("the {name} timeout must be at least 1 ms")));
            }
        }
        let (digest, sasl) = (self.digest.map(|secret| secret.0), self.sasl.map(|secret| secret.0));
        if digest.as_ref().is_some_and(|(user, _)| user.is_empty() || user.contains(':')) {
            return Err(Error::invalid("the digest user must not be empty or contain ':'"));
        }
        if sasl.as_ref().is_some_and(|(user, _)| user.is_empty()) {
            return Err(Error::invalid("the SASL user must not be empty"));
        }
        let tls = match (&self.tls_ca, &self.tls_identity) {
            (Some(ca_file), identity) => Some(Tls::load(ca_file, identity.as_ref())?),
            (None, Some(_)) => {
                return Err(Error::invalid("a TLS client certificate needs a TLS CA file too"));
            }
            (None, None) => None,
        };
        let acl = acl::resolve(self.acl.as_ref().map(|acl| &acl.0[..]), digest.is_some() || sasl.is_some())?;
        Ok(Config {
            hosts,
            chroot,
            // The crate fits the handshake into it, and the wire has 31 bits of milliseconds for it.
            session_timeout: self
                .session_timeout
                .clamp(Duration::from_secs(1), Duration::from_millis(i32::MAX as u64)),
            connect_timeout: self.connect_timeout,
            retry_base: self.retry_base,
            max_retries: self.max_retries,
            digest,
            sasl,
            tls,
            acl,
            kazoo_compat: self.kazoo_compat,
        })
    }
}

impl<T: AsRef<str>> From<T> for Options {
    fn from(hosts: T) -> Self {
        Self::new().hosts(hosts.as_ref())
    }
}

#[derive(Clone)]
struct Secret<T>(T);

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

/// Checked options. It holds secrets, so it has no `Debug`.
pub(crate) struct Config {
    pub hosts: Vec<Host>,
    pub chroot: String,
    pub session_timeout: Duration,
    pub connect_timeout: Duration,
    pub retry_base: Duration,
    pub max_retries: u32,
    pub digest: Option<(String, String)>,
    pub sasl: Option<(String, String)>,
    pub tls: Option<Tls>,
    pub acl: Vec<Acl>,
    pub kazoo_compat: bool,
}

impl Config {
    pub fn host_list(&self) -> String {
        self.hosts.iter().map(Host::to_string).collect::<Vec<_>>().join(",")
    }
}
