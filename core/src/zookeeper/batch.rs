//! Requests on the wire. Those that are ready together go as one, which spares the server most of its work.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use futures_util::future::join_all;
use zookeeper_client as zk;

use super::{Broken, refusal, settle};
use crate::input::Config;
use crate::input::path::join;
use crate::protocol::{Answer, Created, NodeInfo, Op, Path, REVOKE_REQUEST, Refusal, Reply, Request};

/// With the longest paths and identifiers, that stays well under the server's 1 MB limit on a request.
const MAX_MERGED: usize = 32;

const CREATE: &str = "create a node under";
const DELETE: &str = "delete a node under";

/// What the first create inside a `multi` has shown of the server.
const UNTRIED: u8 = 0;
/// It gave a token, so the server is 3.7.2 or later and can merge reads too.
const RECENT: u8 = 1;
const NO_TOKEN: u8 = 2;

pub(super) struct Server {
    pub client: zk::Client,
    pub config: Arc<Config>,
    /// ZooKeeper 3.4: no containers, no token with a create, and no create in the crate's `multi`.
    pub legacy: bool,
    multi: AtomicU8,
}

impl Server {
    pub fn new(client: zk::Client, config: Arc<Config>, legacy: bool) -> Self {
        Self { client, config, legacy, multi: AtomicU8::new(if legacy { NO_TOKEN } else { UNTRIED }) }
    }

    pub fn create_options(&self, mode: zk::CreateMode) -> zk::CreateOptions<'_> {
        mode.with_acls(zk::Acls::new(&self.config.acl))
    }
}

pub(super) enum Batch {
    /// One `multi` of creates and deletes.
    Writes(Vec<Request>),
    /// One `multiRead` of listings.
    Listings(Vec<Request>),
    /// A request that shares nothing, and whose deletes do not depend on each other.
    Apart(Request),
}

pub(super) enum Outcome {
    Replies(Vec<Reply>),
    Watching(Reply, String, zk::OneshotWatcher),
    /// A `multi` was refused, so none of it took effect.
    RetryApart(Vec<Request>),
}

/// Writes go first, and creates on a path keep their order. The protocol needs no other.
pub(super) fn plan(requests: Vec<Request>, server: &Server) -> Vec<Batch> {
    let multi = server.multi.load(Relaxed);
    let (mut writes, mut others) = (Writes::default(), Vec::new());
    for request in requests {
        match (&request.op, others.last_mut()) {
            (Op::Create { .. }, _) if multi != NO_TOKEN => writes.add_create(request),
            (Op::Delete { .. }, _) => drop(writes.add(request, 0)),
            (Op::List { sync: false }, Some(Batch::Listings(merged)))
                if multi == RECENT && merged.len() < MAX_MERGED =>
            {
                merged.push(request);
            }
            (Op::List { sync: false }, _) => others.push(Batch::Listings(vec![request])),
            _ => others.push(Batch::Apart(request)),
        }
    }
    writes.multis.into_iter().map(Batch::Writes).chain(others).collect()
}

/// Puts each write into the earliest `multi` that can take it.
#[derive(Default)]
struct Writes {
    multis: Vec<Vec<Request>>,
    /// Nodes made by one `multi` share their czxid, and tokens on a path must differ (P4).
    earliest_create: HashMap<Path, usize>,
}

impl Writes {
    fn add_create(&mut self, request: Request) {
        let path = request.path.clone();
        let index = self.add(request, self.earliest_create.get(&path).copied().unwrap_or(0));
        self.earliest_create.insert(path, index + 1);
    }

    fn add(&mut self, request: Request, earliest: usize) -> usize {
        let index =
            earliest + self.multis[earliest..].iter().take_while(|multi| multi.len() == MAX_MERGED).count();
        match self.multis.get_mut(index) {
            Some(multi) => multi.push(request),
            None => self.multis.push(vec![request]),
        }
        index
    }
}

impl Batch {
    /// Sends on the first poll.
    pub async fn run(self, server: Arc<Server>) -> Result<Outcome, Broken> {
        let has_twin = |request: &Request| matches!(&request.op, Op::Delete { names, .. } if names.len() > 1);
        match self {
            Self::Writes(requests) if requests.len() > 1 || requests.iter().any(has_twin) => {
                Box::pin(write_merged(&server, requests)).await
            }
            Self::Listings(requests) if requests.len() > 1 => Box::pin(list_merged(&server, requests)).await,
            Self::Writes(mut only) | Self::Listings(mut only) => {
                run_apart(&server, only.swap_remove(0)).await
            }
            Self::Apart(request) => run_apart(&server, request).await,
        }
    }
}

async fn run_apart(server: &Server, Request { path, sent, op }: Request) -> Result<Outcome, Broken> {
    let client = &server.client;
    let broken = |error: zk::Error| Broken(error.to_string());
    let answer = match op {
        Op::Beat { write: true } => {
            commit_nothing(client).await.map(|()| Answer::Beat { write: true }).map_err(broken)?
        }
        Op::Beat { write: false } => {
            settle(client.check_stat("/").await, "read", "/").map(|_| Answer::Beat { write: false })?
        }
        Op::Create { attempt, stem, twin_stem, data } => {
            let created = match twin_stem {
                None => create_one(server, &join(&path, &stem), &data).await,
                Some(twin_stem) => {
                    Box::pin(create_twins(server, [&stem, &twin_stem].map(|s| join(&path, s)), &data)).await
                }
            };
            Answer::Created(attempt, settle(created, CREATE, &path)?)
        }
        Op::Delete { attempt, names } => {
            let mut worst = Ok(());
            for result in join_all(names.iter().map(|name| client.delete(&join(&path, name), None))).await {
                let result = settle(result, DELETE, &path)?;
                if result.is_err() && !matches!(worst, Err(Refusal::Failed(_))) {
                    worst = result;
                }
            }
            Answer::Deleted(attempt, worst)
        }
        Op::List { sync } => {
            let (synced, children) = (sync.then(|| client.sync(&path)), client.list_children(&path));
            if let Some(synced) = synced {
                synced.await.map_err(broken)?;
            }
            listed(children.await, &path)?
        }
        Op::Watch { name } => {
            let node = join(&path, &name);
            match settle(client.get_and_watch_data(&node).await, "read", &node)? {
                Ok((data, stat, watcher)) => {
                    let info =
                        NodeInfo { token: stat.czxid, revoke_requested: data == REVOKE_REQUEST.as_bytes() };
                    let reply = Reply { path, sent, answer: Answer::Read(name.clone(), Ok(info)) };
                    return Ok(Outcome::Watching(reply, name, watcher));
                }
                Err(refusal) => Answer::Read(name, Err(refusal)),
            }
        }
        Op::Unwatch { .. } | Op::MakeParents | Op::ResetCounter => return Ok(Outcome::Replies(Vec::new())),
    };
    Ok(Outcome::Replies(vec![Reply { path, sent, answer }]))
}

/// A write that changes nothing. A refused check has been through the quorum like any other.
pub(super) async fn commit_nothing(client: &zk::Client) -> Result<(), zk::Error> {
    let mut multi = client.new_multi_writer();
    multi.add_check_version("/", -1)?;
    match multi.commit().await {
        Ok(_)
        | Err(zk::MultiWriteError::OperationFailed {
            source: zk::Error::NoNode | zk::Error::NoAuth, ..
        }) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

async fn create_one(server: &Server, stem: &str, data: &str) -> Result<Created, zk::Error> {
    let options = server.create_options(zk::CreateMode::EphemeralSequential);
    let (stat, number) = server.client.create(stem, data.as_bytes(), &options).await?;
    Ok(Created::Node { number: number.into_i64(), token: token_of(&stat) })
}

async fn create_twins(server: &Server, stems: [String; 2], data: &str) -> Result<Created, zk::Error> {
    if !server.legacy {
        let mut multi = server.client.new_multi_writer();
        for stem in &stems {
            multi.add_create(
                stem,
                data.as_bytes(),
                &server.create_options(zk::CreateMode::EphemeralSequential),
            )?;
        }
        return created(server, multi.commit().await?.first());
    }
    // With another node between the two, kazoo and we would disagree on the order.
    match tokio::join!(biased; create_one(server, &stems[0], data), create_one(server, &stems[1], data)) {
        (Ok(node @ Created::Node { number, .. }), Ok(Created::Node { number: twin, .. }))
            if number + 1 == twin =>
        {
            Ok(node)
        }
        (Err(error), Err(same)) if error == same => Err(error),
        _ => Ok(Created::Split),
    }
}

async fn write_merged(server: &Server, requests: Vec<Request>) -> Result<Outcome, Broken> {
    let options = server.create_options(zk::CreateMode::EphemeralSequential);
    let mut multi = server.client.new_multi_writer();
    let added = requests.iter().try_for_each(|Request { path, op, .. }| match op {
        Op::Create { stem, twin_stem, data, .. } => [stem]
            .into_iter()
            .chain(twin_stem)
            .try_for_each(|stem| multi.add_create(&join(path, stem), data.as_bytes(), &options)),
        Op::Delete { names, .. } => {
            names.iter().try_for_each(|name| multi.add_delete(&join(path, name), None))
        }
        _ => Ok(()),
    });
    let results = match async {
        added?;
        Ok(multi.commit().await?)
    }
    .await
    {
        Ok(results) => results,
        Err(error) => return refusal(error, "write under", "/").map(|_| Outcome::RetryApart(requests)),
    };
    let mut results = results.iter();
    let replies = requests.into_iter().map(|Request { path, sent, op }| {
        let answer = match op {
            Op::Create { attempt, twin_stem, .. } => {
                let node = created(server, results.next()).map_err(|error| Broken(error.to_string()))?;
                twin_stem.and_then(|_| results.next());
                Answer::Created(attempt, Ok(node))
            }
            Op::Delete { attempt, names } => {
                results.nth(names.len() - 1);
                Answer::Deleted(attempt, Ok(()))
            }
            other => return Err(Broken(format!("{other:?} is not a write"))),
        };
        Ok(Reply { path, sent, answer })
    });
    replies.collect::<Result<_, _>>().map(Outcome::Replies)
}

async fn list_merged(server: &Server, requests: Vec<Request>) -> Result<Outcome, Broken> {
    let mut multi = server.client.new_multi_reader();
    let added = requests.iter().try_for_each(|request| multi.add_get_children(&request.path));
    let results = match async {
        added?;
        multi.commit().await
    }
    .await
    {
        Ok(results) if results.len() == requests.len() => results,
        _ => return Ok(Outcome::RetryApart(requests)),
    };
    let replies = requests.into_iter().zip(results).map(|(Request { path, sent, .. }, result)| {
        let children = match result {
            zk::MultiReadResult::Children { children } => Ok(children),
            zk::MultiReadResult::Error { err } => Err(err),
            _ => Err(zk::Error::MarshallingError),
        };
        Ok(Reply { answer: listed(children, &path)?, path, sent })
    });
    replies.collect::<Result<_, _>>().map(Outcome::Replies)
}

fn listed(children: Result<Vec<String>, zk::Error>, path: &str) -> Result<Answer, Broken> {
    Ok(Answer::Listed(settle(children, "list", path)?.or_else(|refusal| refusal.or_missing(Vec::new()))))
}

fn created(server: &Server, result: Option<&zk::MultiWriteResult>) -> Result<Created, zk::Error> {
    if let Some(zk::MultiWriteResult::Create { path, stat }) = result
        && let Some(number) = path.rsplit_once("-lock-").and_then(|(_, number)| number.parse().ok())
    {
        server.multi.store(if stat.is_invalid() { NO_TOKEN } else { RECENT }, Relaxed);
        return Ok(Created::Node { number, token: token_of(stat) });
    }
    Err(zk::Error::UnexpectedError(format!("a create was answered with {result:?}")))
}

fn token_of(stat: &zk::Stat) -> Option<i64> {
    (!stat.is_invalid()).then_some(stat.czxid)
}
