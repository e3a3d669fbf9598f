//! All that the protocol asks of ZooKeeper.
//!
//! Replies to creates, deletes, listings and watches come in the order in which the server ran them. An
//! outcome that is not known has no reply: the connection is dropped, and with it every request and watch.

use std::sync::Arc;

use super::Path;
use super::names::Attempt;
use crate::Error;
use crate::clock::Time;

#[derive(Debug)]
pub(crate) struct Request {
    pub path: Path,
    /// No later than the real sending, as the lease requires.
    pub sent: Time,
    pub op: Op,
}

#[derive(Debug)]
pub(crate) enum Op {
    /// A request that changes nothing: a write if the lease needs one, else a read.
    Beat {
        write: bool,
    },
    /// Creates an ephemeral sequential node, and its twin under the very next number.
    Create {
        attempt: Attempt,
        stem: String,
        twin_stem: Option<String>,
        data: Arc<str>,
    },
    /// Deletes as many of the nodes as exist.
    Delete {
        attempt: Attempt,
        names: Vec<String>,
    },
    /// Lists the children; with `sync`, no older than the leader's.
    List {
        sync: bool,
    },
    /// Reads a child and, if it exists, watches it once.
    Watch {
        name: String,
    },
    /// Has no reply.
    Unwatch {
        name: String,
    },
    MakeParents,
    /// Recreates the path if it is empty, which starts its counter again.
    ResetCounter,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub path: Path,
    pub sent: Time,
    pub answer: Answer,
}

#[derive(Debug)]
pub(crate) enum Answer {
    Beat {
        write: bool,
    },
    Created(Attempt, Result<Created, Refusal>),
    /// `NoNode` if any of the nodes was already gone.
    Deleted(Attempt, Result<(), Refusal>),
    /// A missing path has no children.
    Listed(Result<Vec<String>, Error>),
    Read(String, Result<NodeInfo, Refusal>),
    /// A watch fired. This is news from the server and answers no request.
    Fired {
        name: String,
        deleted: bool,
    },
    ParentsMade(Result<(), Error>),
    CounterReset(Result<Counter, Error>),
}

/// A definite "no" from the server.
#[derive(Debug)]
pub(crate) enum Refusal {
    NoNode,
    Failed(Error),
}

#[derive(Debug)]
pub(crate) enum Created {
    /// Older servers do not give the token with the node.
    Node { number: i64, token: Option<i64> },
    /// The node and its twin, which 3.4 creates one by one, did not come out side by side.
    Split,
}

#[derive(Debug)]
pub(crate) struct NodeInfo {
    pub token: i64,
    pub revoke_requested: bool,
}

#[derive(Debug)]
pub(crate) enum Counter {
    Usable,
    /// Contenders remain, so the reset has to wait.
    Occupied,
}
