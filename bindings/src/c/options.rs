use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use zklock::{Options, Result};

use super::boundary::{bytes, catch, millis, required, run, text, with};
use super::code::zklock_code;

/// How a client connects. A setter's failure is also kept and fails `zklock_client_connect`, with a
/// message, so setters need no checking.
pub struct zklock_options {
    options: Result<Options>,
    acl: Vec<String>,
}

impl zklock_options {
    pub(super) fn build(&self) -> Result<Options> {
        let options = self.options.clone()?;
        Ok(if self.acl.is_empty() { options } else { options.acl(&self.acl) })
    }
}

fn set(
    handle: Option<&mut zklock_options>,
    change: impl FnOnce(Options, &mut Vec<String>) -> Result<Options>,
) -> zklock_code {
    run(None, || {
        let zklock_options { options, acl } = required("options", handle)?;
        *options = catch(|| change(options.clone()?, acl));
        options.as_ref().map(drop).map_err(Clone::clone)
    })
}

/// New options, with every default. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_new() -> Box<zklock_options> {
    Box::new(zklock_options { options: Ok(Options::new()), acl: Vec::new() })
}

/// How long the server keeps the locks of a silent client; 15 s by default.
/// The server clamps it to its own range, normally 4 to 40 s.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_set_session_timeout(
    options: Option<&mut zklock_options>,
    timeout_ms: i64,
) -> zklock_code {
    set(options, |options, _| Ok(options.session_timeout(millis("the session timeout", timeout_ms)?)))
}

/// How long one attempt to reach the servers lasts; 10 s by default.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_set_connect_timeout(
    options: Option<&mut zklock_options>,
    timeout_ms: i64,
) -> zklock_code {
    set(options, |options, _| Ok(options.connect_timeout(millis("the connect timeout", timeout_ms)?)))
}

/// The pause after a failed attempt to reconnect, which doubles, and how many failures in a row an acquire
/// sits out before it gives `ZKLOCK_UNAVAILABLE`; 1 s and 3 by default.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_set_retry(
    options: Option<&mut zklock_options>,
    base_ms: i64,
    max_retries: u32,
) -> zklock_code {
    set(options, |options, _| {
        Ok(options.retry_base(millis("the retry base", base_ms)?).max_retries(max_retries))
    })
}

/// Credentials for the `digest` scheme.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_options_set_digest(
    options: Option<&mut zklock_options>,
    user: *const c_char,
    password: *const c_char,
) -> zklock_code {
    // SAFETY: the caller passes C strings, which are copied.
    set(options, |options, _| unsafe {
        Ok(options.digest(text("digest user", user)?, text("digest password", password)?))
    })
}

/// Credentials for SASL DIGEST-MD5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_options_set_sasl(
    options: Option<&mut zklock_options>,
    user: *const c_char,
    password: *const c_char,
) -> zklock_code {
    // SAFETY: the caller passes C strings, which are copied.
    set(options, |options, _| unsafe {
        Ok(options.sasl(text("SASL user", user)?, text("SASL password", password)?))
    })
}

/// Turns TLS on, trusting the authorities in this PEM file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_options_set_tls_ca(
    options: Option<&mut zklock_options>,
    ca_file: *const c_char,
) -> zklock_code {
    // SAFETY: the caller passes a C string, which is copied.
    set(options, |options, _| Ok(options.tls_ca(OsStr::from_bytes(unsafe { bytes("ca_file", ca_file) }?))))
}

/// The PEM certificate and key that this client shows, for mutual TLS. Needs `zklock_options_set_tls_ca`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_options_set_tls_identity(
    options: Option<&mut zklock_options>,
    cert_file: *const c_char,
    key_file: *const c_char,
) -> zklock_code {
    set(options, |options, _| {
        // SAFETY: the caller passes C strings, which are copied.
        let (cert, key) = unsafe { (bytes("cert_file", cert_file)?, bytes("key_file", key_file)?) };
        Ok(options.tls_identity(OsStr::from_bytes(cert), OsStr::from_bytes(key)))
    })
}

/// Adds an entry such as "sasl:billing:cdrwa" to the ACL of created nodes and parents. With no entry, a
/// client with credentials keeps all rights and lets everyone read, and one without makes open nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_options_add_acl(
    options: Option<&mut zklock_options>,
    entry: *const c_char,
) -> zklock_code {
    set(options, |options, acl| {
        // SAFETY: the caller passes a C string, which is copied.
        acl.push(unsafe { text("ACL entry", entry) }?.into());
        Ok(options)
    })
}

/// Also creates a node that kazoo can see, so that this client and kazoo exclude each other.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_set_kazoo_compat(
    options: Option<&mut zklock_options>,
    enabled: bool,
) -> zklock_code {
    set(options, |options, _| Ok(options.kazoo_compat(enabled)))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_options_free(options: Option<Box<zklock_options>>) {
    with(options, drop);
}
