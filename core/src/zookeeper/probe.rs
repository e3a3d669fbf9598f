//! Why a connection failed. The crate reports every cause alike, so we ask the server once more.

use std::io;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, rustls};

use super::DialError;
use crate::input::{Config, Host};
use crate::{Error, ErrorKind};

/// TLS 1.3 refuses a client's certificate only after the handshake has seemed to succeed.
const LATE_ALERT_WAIT: Duration = Duration::from_millis(300);

pub(super) async fn explain(host: &Host, config: &Config) -> DialError {
    let stream = match TcpStream::connect((&*host.name.to_str(), host.port)).await {
        Ok(stream) => stream,
        Err(error) => return DialError::Unreachable(error.to_string()),
    };
    let Some(tls) = &config.tls else {
        return no_session(", or the port may need TLS");
    };
    let handshake = async {
        let mut stream = TlsConnector::from(tls.probe.clone()).connect(host.name.clone(), stream).await?;
        tokio::time::timeout(LATE_ALERT_WAIT, stream.read_u8()).await.unwrap_or(Ok(0))
    };
    match handshake.await {
        Err(error) if is_tls_refusal(&error) => DialError::Refused(Error::new(
            ErrorKind::Denied,
            format!("TLS with ZooKeeper at {host} failed: {error}"),
        )),
        Err(_) => no_session(", or the port may not speak TLS or not accept our certificate"),
        Ok(_) => no_session(""),
    }
}

fn is_tls_refusal(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>())
}

fn no_session(also: &str) -> DialError {
    DialError::Unreachable(format!(
        "it took the connection but gave no session (it may have no quorum or be at its maxClientCnxns{also})"
    ))
}
