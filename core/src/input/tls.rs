use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::client::WantsClientCert;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ClientConfig, ConfigBuilder, RootCertStore};
use zookeeper_client::TlsOptions;

use crate::{Error, Result};

/// Checked certificates, in the two forms that need them.
pub(crate) struct Tls {
    pub session: TlsOptions,
    /// For a handshake of our own, which learns why the session's one failed.
    pub probe: Arc<ClientConfig>,
}

impl Tls {
    pub(super) fn load(ca_file: &Path, identity: Option<&(PathBuf, PathBuf)>) -> Result<Self> {
        // rustls panics when a program links two providers and chose neither. A choice made earlier stands.
        let _ = aws_lc_rs::default_provider().install_default();

        let (ca, authorities) = read_certificates(ca_file)?;
        let mut roots = RootCertStore::empty();
        for authority in authorities {
            roots.add(authority).map_err(unusable(ca_file))?;
        }
        let session = TlsOptions::new().with_pem_ca(&ca).map_err(unusable(ca_file))?;
        let probe = Self::trusting(roots).map_err(unusable(ca_file))?;
        let Some((cert_file, key_file)) = identity else {
            return Ok(Self { session, probe: probe.with_no_client_auth().into() });
        };

        let (cert, chain) = read_certificates(cert_file)?;
        let key = read(key_file)?;
        // The parser's own message could quote the key.
        let private_key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| unusable(key_file)("it has no unencrypted PEM private key"))?;
        let probe = probe.with_client_auth_cert(chain, private_key).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                unusable(key_file)(format!("the key does not belong to the certificate in {cert_file:?}"))
            }
            rustls::Error::InvalidCertificate(cause) => {
                unusable(cert_file)(format!("it must be an X.509 version 3 certificate: {cause}"))
            }
            other => unusable(key_file)(other),
        })?;
        let session = session.with_pem_identity(&cert, &key).map_err(unusable(cert_file))?;
        Ok(Self { session, probe: probe.into() })
    }

    pub fn trusting(
        roots: RootCertStore,
    ) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots))
    }
}

fn read(file: &Path) -> Result<String> {
    // The error below would quote it, and it may be a private key.
    if file.to_string_lossy().contains("-----BEGIN") {
        return Err(Error::invalid("the TLS options take the paths of PEM files, not their text"));
    }
    let bytes = std::fs::read(file).map_err(unusable(file))?;
    // Windows tools write a byte order mark, and some of them UTF-16.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    // Files that were joined into a bundle each bring their own mark, which would hide what follows it.
    Ok(text.replace('\u{feff}', "").lines().map(str::trim).collect::<Vec<_>>().join("\n") + "\n")
}

fn read_certificates(file: &Path) -> Result<(String, Vec<CertificateDer<'static>>)> {
    let text = read(file)?;
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok((text, certificates)),
        _ => Err(unusable(file)("it has no PEM certificate")),
    }
}

fn unusable<E: Display>(file: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::invalid(format!("cannot use the TLS file {file:?}: {cause}"))
}
