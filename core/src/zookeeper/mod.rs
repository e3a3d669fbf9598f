//! The seam's real side: the protocol's requests, carried by the `zookeeper-client` crate.
//!
//! The crate serves as one connection at a time. Its own reconnecting is not used, because that backs off
//! without limit, gives up sessions that still live, and fails for good above 128 KiB of watched paths.

mod batch;
mod connection;
mod dial;
pub(crate) mod inspect;
mod parents;
mod probe;

pub(crate) use connection::Connection;
pub(crate) use dial::{DialError, Dialer};
use zookeeper_client as zk;

use crate::protocol::Refusal;
use crate::{Error, ErrorKind};

/// A request's outcome is unknown, for this reason. The connection is of no more use.
#[derive(Debug)]
pub(crate) struct Broken(pub String);

/// Tells a definite "no" from an unknown outcome. `action` reads like "list" or "create a node under".
fn refusal(error: zk::Error, action: &str, path: &str) -> Result<Refusal, Broken> {
    let (kind, cause) = match &error {
        zk::Error::NoNode => return Ok(Refusal::NoNode),
        zk::Error::NoAuth => (
            ErrorKind::Denied,
            "an ACL forbids it. Check the credentials; services with different credentials can share a lock \
             only if the acl option names them all"
                .into(),
        ),
        zk::Error::QuotaExceeded => (ErrorKind::Denied, "its quota on the server is used up".into()),
        zk::Error::InvalidAcl => (
            ErrorKind::InvalidArgument,
            "the server refuses the ACL. Check the acl option; without one, the server has ignored the \
             credentials, as it does when it is not set up for SASL"
                .into(),
        ),
        zk::Error::NoChildrenForEphemerals | zk::Error::BadArguments(_) | zk::Error::NotEmpty => {
            (ErrorKind::InvalidArgument, error.to_string())
        }
        zk::Error::Unimplemented | zk::Error::MarshallingError => (ErrorKind::Internal, error.to_string()),
        _ => return Err(Broken(error.to_string())),
    };
    Ok(Refusal::Failed(Error::new(kind, format!("cannot {action} {path}: {cause}"))))
}

/// Sorts a result into success, a definite "no" and an unknown outcome.
fn settle<T>(result: Result<T, zk::Error>, action: &str, path: &str) -> Result<Result<T, Refusal>, Broken> {
    Ok(match result {
        Ok(value) => Ok(value),
        Err(error) => Err(refusal(error, action, path)?),
    })
}

impl Refusal {
    /// For requests to which a missing node is an answer like any other.
    fn or_missing<T>(self, missing: T) -> Result<T, Error> {
        match self {
            Self::NoNode => Ok(missing),
            Self::Failed(error) => Err(error),
        }
    }
}
