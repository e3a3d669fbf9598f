//! Options on their way to the core. JavaScript has checked their types; the core checks their values.

use std::time::Duration;

use napi_derive::napi;
use zklock::{Options, Result, embed};

pub fn duration(name: &str, milliseconds: f64) -> Result<Duration> {
    embed::duration(name, milliseconds / 1000.0)
}

#[napi(object, object_to_js = false)]
pub struct Credentials {
    pub user: String,
    pub password: String,
}

#[napi(object, object_to_js = false)]
pub struct Tls {
    pub ca_file: String,
    pub cert_file: Option<String>,
    pub key_file: Option<String>,
}

#[napi(object, object_to_js = false)]
pub struct ClientOptions {
    pub hosts: Option<String>,
    pub session_timeout_ms: Option<f64>,
    pub connect_timeout_ms: Option<f64>,
    pub retry_base_ms: Option<f64>,
    pub max_retries: Option<f64>,
    pub digest: Option<Credentials>,
    pub sasl: Option<Credentials>,
    pub tls: Option<Tls>,
    pub acl: Option<Vec<String>>,
    pub kazoo_compat: Option<bool>,
}

impl TryFrom<ClientOptions> for Options {
    type Error = zklock::Error;

    fn try_from(given: ClientOptions) -> Result<Self> {
        let mut options = Options::new();
        if let Some(hosts) = given.hosts {
            options = options.hosts(hosts);
        }
        if let Some(timeout) = given.session_timeout_ms {
            options = options.session_timeout(duration("sessionTimeoutMs", timeout)?);
        }
        if let Some(timeout) = given.connect_timeout_ms {
            options = options.connect_timeout(duration("connectTimeoutMs", timeout)?);
        }
        if let Some(base) = given.retry_base_ms {
            options = options.retry_base(duration("retryBaseMs", base)?);
        }
        if let Some(retries) = given.max_retries {
            options = options.max_retries(retries as u32);
        }
        if let Some(Credentials { user, password }) = given.digest {
            options = options.digest(user, password);
        }
        if let Some(Credentials { user, password }) = given.sasl {
            options = options.sasl(user, password);
        }
        if let Some(tls) = given.tls {
            options = options.tls_ca(tls.ca_file);
            if let Some((cert_file, key_file)) = tls.cert_file.zip(tls.key_file) {
                options = options.tls_identity(cert_file, key_file);
            }
        }
        if let Some(entries) = given.acl {
            options = options.acl(entries);
        }
        if let Some(kazoo_compat) = given.kazoo_compat {
            options = options.kazoo_compat(kazoo_compat);
        }
        Ok(options)
    }
}

#[napi(object, object_to_js = false)]
pub struct MutexOptions {
    pub identifier: Option<String>,
    pub max_contenders: Option<f64>,
}

impl MutexOptions {
    pub(crate) fn apply(self, mut mutex: zklock::Mutex) -> Result<zklock::Mutex> {
        if let Some(identifier) = self.identifier {
            mutex = mutex.with_identifier(&identifier)?;
        }
        if let Some(limit) = self.max_contenders {
            mutex = mutex.with_max_contenders(limit as usize)?;
        }
        Ok(mutex)
    }
}
