//! Why a connection failed. The crate reports every cause alike, so we ask the server once more.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{self, CertificateError, ClientConnection, ContentType, RootCertStore};

use super::DialError;
use crate::input::{Config, Host, Tls};
use crate::{Error, ErrorKind};

/// TLS 1.3 refuses a client's certificate only after the handshake has seemed to succeed.
const LATE_ALERT_WAIT: Duration = Duration::from_millis(300);
const MAX_ANSWER_BYTES: u64 = 1024;

const NO_SESSION: &str =
    "it took the connection but gave no session (it may have no quorum or be at its maxClientCnxns)";
/// One hang-up proves nothing: the server may have begun to serve just after it.
pub(super) const SASL_HANG_UP: &str =
    "it hung up, which is how ZooKeeper 3.4 refuses the credentials of a SASL client";

pub(super) async fn explain(host: &Host, config: &Config) -> DialError {
    let diagnosis = match &config.tls {
        Some(tls) => explain_tls(host, tls).await,
        None => explain_plain(host, config.sasl.is_some()).await,
    };
    diagnosis.unwrap_or_else(|error| DialError::Unreachable(error.to_string()))
}

async fn explain_plain(host: &Host, uses_sasl: bool) -> io::Result<DialError> {
    Ok(match plain_status(host).await? {
        Some(status) if uses_sasl && status.starts_with("Zookeeper version: 3.4.") => {
            DialError::Unreachable(SASL_HANG_UP.into())
        }
        // A port can serve both, and may only just have come up: hence the second look.
        None if speaks_tls(host).await? && plain_status(host).await?.is_none() => {
            denied(host, "the port requires TLS; give the CA file, or use the server's plain port")
        }
        _ => DialError::Unreachable(NO_SESSION.into()),
    })
}

async fn explain_tls(host: &Host, tls: &Tls) -> io::Result<DialError> {
    let stream = connect(host).await?;
    let handshake = async {
        let mut stream = TlsConnector::from(tls.probe.clone()).connect(host.name.clone(), stream).await?;
        tokio::time::timeout(LATE_ALERT_WAIT, stream.read_u8()).await.unwrap_or(Ok(0))
    };
    if let Err(error) = handshake.await {
        if let Some(refusal) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
            return Ok(denied(host, &describe(refusal, tls)));
        }
        if plain_status(host).await?.is_some() && !speaks_tls(host).await? {
            return Ok(denied(host, "the port does not speak TLS; use the server's secureClientPort"));
        }
    }
    Ok(DialError::Unreachable(NO_SESSION.into()))
}

fn describe(refusal: &rustls::Error, tls: &Tls) -> String {
    use rustls::AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRequired, CertificateUnknown, UnknownCA,
    };
    match refusal {
        rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "the server's certificate is not signed by an authority in the CA file".into(),
        // Plain `openssl req -x509` marks a certificate as a CA, and `openssl x509 -req` makes version 1.
        rustls::Error::InvalidCertificate(CertificateError::Other(cause)) => format!(
            "the server's certificate is not acceptable ({cause}); it must be X.509 version 3 and not marked as a CA"
        ),
        rustls::Error::InvalidCertificate(cause) => {
            format!("the server's certificate is not acceptable: {cause}")
        }
        rustls::Error::AlertReceived(
            alert @ (BadCertificate | CertificateExpired | CertificateRequired | CertificateUnknown
            | UnknownCA),
        ) => match tls.probe.client_auth_cert_resolver.has_certs() {
            true => {
                format!("it refused the client certificate, which may be expired or not trusted ({alert:?})")
            }
            false => "it requires a client certificate and key".into(),
        },
        other => format!("the TLS handshake failed: {other}"),
    }
}

fn denied(host: &Host, cause: &str) -> DialError {
    DialError::Refused(Error::new(
        ErrorKind::Denied,
        format!("cannot connect to ZooKeeper at {host}: {cause}"),
    ))
}

/// What a plain-text port says to `srvr`, the one command that servers allow by default, quorum or not.
async fn plain_status(host: &Host) -> io::Result<Option<String>> {
    // A TLS port waits for five bytes.
    let answer = String::from_utf8_lossy(&exchange(host, b"srvr\n").await?).into_owned();
    Ok(answer.starts_with(|first: char| first.is_ascii_alphabetic()).then_some(answer))
}

async fn speaks_tls(host: &Host) -> io::Result<bool> {
    let config = Tls::trusting(RootCertStore::empty()).map_err(io::Error::other)?.with_no_client_auth();
    let mut hello = Vec::new();
    ClientConnection::new(config.into(), host.name.clone())
        .map_err(io::Error::other)?
        .write_tls(&mut hello)?;
    let record = exchange(host, &hello).await?.first().copied().map(ContentType::from);
    Ok(matches!(record, Some(ContentType::Handshake | ContentType::Alert)))
}

/// The start of the answer to `question`, which is empty if the server just hangs up.
async fn exchange(host: &Host, question: &[u8]) -> io::Result<Vec<u8>> {
    let (mut stream, mut answer) = (connect(host).await?, Vec::new());
    // Ending our side makes every listener hang up, so a reconnect is not kept waiting here.
    if stream.write_all(question).await.is_ok() && stream.shutdown().await.is_ok() {
        let _ = stream.take(MAX_ANSWER_BYTES).read_to_end(&mut answer).await;
    }
    Ok(answer)
}

async fn connect(host: &Host) -> io::Result<TcpStream> {
    TcpStream::connect((&*host.name.to_str(), host.port)).await
}
