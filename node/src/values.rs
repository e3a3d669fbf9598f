//! Plain values on their way to JavaScript.

use std::time::UNIX_EPOCH;

use napi::Either;
use napi_derive::napi;

/// A result: the value, or why there is none.
pub type Reply<T> = Either<T, Failure>;

pub fn reply<T>(result: zklock::Result<T>) -> Reply<T> {
    result.map_or_else(|error| Either::B(error.into()), Either::A)
}

#[napi(object, object_from_js = false)]
pub struct Failure {
    pub error_kind: String,
    pub message: String,
}

impl From<zklock::Error> for Failure {
    fn from(error: zklock::Error) -> Self {
        Self { error_kind: error.kind().to_string(), message: error.to_string() }
    }
}

#[napi(object, object_from_js = false)]
pub struct Contender {
    pub identifier: String,
    pub node: String,
    pub since_ms: f64,
}

impl From<zklock::Contender> for Contender {
    fn from(contender: zklock::Contender) -> Self {
        let since_ms = contender.since.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64;
        Self { identifier: contender.identifier, node: contender.node, since_ms }
    }
}
