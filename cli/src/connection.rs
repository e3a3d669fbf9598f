//! The client's options, from flags, variables and password files.

use std::env::VarError;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use zklock::Options;

use crate::arguments::duration;
use crate::exit::{Failure, USAGE};

const DIGEST_PASSWORD: &str = "ZKLOCK_DIGEST_PASSWORD";
const SASL_PASSWORD: &str = "ZKLOCK_SASL_PASSWORD";
/// No child process is given these.
pub const SECRET_VARIABLES: [&str; 2] = [DIGEST_PASSWORD, SASL_PASSWORD];
const MAX_PASSWORD_FILE_BYTES: u64 = 64 << 10;

#[derive(Args)]
#[command(next_help_heading = "Connection", next_display_order = 100)]
pub struct Connection {
    /// The servers, as zk1:2181,zk2:2181 with an optional /chroot [default: 127.0.0.1:2181]
    #[arg(long, global = true, env = "ZKLOCK_HOSTS")]
    hosts: Option<String>,
    /// How long the server keeps the locks of a silent client [default: 15]
    #[arg(long, global = true, env = "ZKLOCK_SESSION_TIMEOUT")]
    #[arg(value_name = "SECONDS", value_parser = duration)]
    session_timeout: Option<Duration>,
    /// How long one attempt to reach the servers lasts [default: 10]
    #[arg(long, global = true, env = "ZKLOCK_CONNECT_TIMEOUT")]
    #[arg(value_name = "SECONDS", value_parser = duration)]
    connect_timeout: Option<Duration>,
    /// The first pause between attempts to reconnect; it doubles [default: 1]
    #[arg(long, global = true, env = "ZKLOCK_RETRY_BASE", value_name = "SECONDS", value_parser = duration)]
    retry_base: Option<Duration>,
    /// How many failed attempts in a row a waiter sits out [default: 3]
    #[arg(long, global = true, env = "ZKLOCK_MAX_RETRIES", value_name = "N")]
    max_retries: Option<u32>,
    /// Log in by digest, with the password in ZKLOCK_DIGEST_PASSWORD or a file
    #[arg(long, global = true, env = "ZKLOCK_DIGEST_USER", value_name = "USER")]
    digest_user: Option<String>,
    /// A file that holds the digest password
    #[arg(long, global = true, env = "ZKLOCK_DIGEST_PASSWORD_FILE", value_name = "FILE")]
    digest_password_file: Option<PathBuf>,
    /// Log in by SASL DIGEST-MD5, with the password in ZKLOCK_SASL_PASSWORD or a file
    #[arg(long, global = true, env = "ZKLOCK_SASL_USER", value_name = "USER")]
    sasl_user: Option<String>,
    /// A file that holds the SASL password
    #[arg(long, global = true, env = "ZKLOCK_SASL_PASSWORD_FILE", value_name = "FILE")]
    sasl_password_file: Option<PathBuf>,
    /// Use TLS, trusting the authorities in this PEM file
    #[arg(long, global = true, env = "ZKLOCK_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// The PEM certificate to show, for mutual TLS
    #[arg(long, global = true, env = "ZKLOCK_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The PEM key of that certificate
    #[arg(long, global = true, env = "ZKLOCK_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The ACL of created nodes, as sasl:billing:cdrwa,world:anyone:r
    #[arg(long, global = true, env = "ZKLOCK_ACL", hide_env_values = true, value_name = "ENTRIES")]
    acl: Vec<String>,
    /// Also create a node that kazoo can see, to share a lock with it
    #[arg(long, global = true, env = "ZKLOCK_KAZOO_COMPAT", value_parser = BoolishValueParser::new())]
    kazoo_compat: bool,
}

impl Connection {
    /// What is not given keeps the library's default, and the library checks the values.
    pub fn options(&self) -> Result<Options, Failure> {
        fn set<T>(options: Options, value: Option<T>, setter: impl FnOnce(Options, T) -> Options) -> Options {
            match value {
                Some(value) => setter(options, value),
                None => options,
            }
        }
        let digest = credentials("digest", &self.digest_user, &self.digest_password_file, DIGEST_PASSWORD)?;
        let sasl = credentials("sasl", &self.sasl_user, &self.sasl_password_file, SASL_PASSWORD)?;
        let identity = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        if self.tls_cert.is_some() != self.tls_key.is_some() {
            return Err(Failure::new(USAGE, "--tls-cert and --tls-key need each other"));
        }
        let acl = (!self.acl.is_empty()).then(|| self.acl.iter().flat_map(|list| acl_entries(list)));

        let mut options = Options::new().kazoo_compat(self.kazoo_compat);
        options = set(options, self.hosts.as_ref(), Options::hosts);
        options = set(options, self.session_timeout, Options::session_timeout);
        options = set(options, self.connect_timeout, Options::connect_timeout);
        options = set(options, self.retry_base, Options::retry_base);
        options = set(options, self.max_retries, Options::max_retries);
        options = set(options, digest, |options, (user, password)| options.digest(user, password));
        options = set(options, sasl, |options, (user, password)| options.sasl(user, password));
        options = set(options, self.tls_ca.as_ref(), Options::tls_ca);
        options = set(options, identity, |options, (cert, key)| options.tls_identity(cert, key));
        Ok(set(options, acl, Options::acl))
    }

    pub fn connect(&self) -> Result<zklock::blocking::Client, Failure> {
        Ok(zklock::blocking::Client::connect(self.options()?)?)
    }

    /// The servers, for a message.
    pub fn hosts(&self) -> &str {
        self.hosts.as_deref().unwrap_or("the default address")
    }
}

/// A comma separates entries only after a whole one, since `x509:CN=web,O=shop:cdrwa` is one entry.
fn acl_entries(list: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for piece in list.split(',').filter(|piece| !piece.trim().is_empty()) {
        match entries.last_mut() {
            Some(open) if open.matches(':').count() == 1 && open.contains('=') => {
                *open += &format!(",{piece}")
            }
            _ => entries.push(piece.into()),
        }
    }
    entries
}

fn credentials(
    scheme: &str,
    user: &Option<String>,
    file: &Option<PathBuf>,
    variable: &str,
) -> Result<Option<(String, String)>, Failure> {
    let invalid = |message: String| Failure::new(USAGE, message);
    let password = match (file, std::env::var(variable)) {
        (Some(file), _) => Some(
            read_password(file)
                .map_err(|cause| invalid(format!("cannot use the password file {file:?}: {cause}")))?,
        ),
        (None, Err(VarError::NotUnicode(_))) => return Err(invalid(format!("{variable} is not UTF-8"))),
        (None, password) => password.ok().filter(|password| !password.is_empty()),
    };
    match (user, password) {
        (Some(user), Some(password)) => Ok(Some((user.clone(), password))),
        (Some(_), None) => {
            Err(invalid(format!("--{scheme}-user needs {variable} or --{scheme}-password-file")))
        }
        (None, Some(_)) => Err(invalid(format!("a {scheme} password is set, but no --{scheme}-user"))),
        (None, None) => Ok(None),
    }
}

fn read_password(file: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    if File::open(file)?.take(MAX_PASSWORD_FILE_BYTES).read_to_end(&mut bytes)? as u64
        == MAX_PASSWORD_FILE_BYTES
    {
        return Err("it is too long".into());
    }
    // Windows tools write a byte order mark, and some of them UTF-16.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.trim() {
        password if malformed || password.contains('\0') => Err("it is not UTF-8 text".into()),
        "" => Err("it is empty".into()),
        password if password.contains(['\n', '\r']) => Err("it has more than one line".into()),
        password => Ok(password.into()),
    }
}
