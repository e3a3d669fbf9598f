//! Looking at queues from outside, and acting on someone else's node. None of it creates a node.

use std::collections::HashSet;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use zookeeper_client as zk;

use super::{Broken, settle};
use crate::input::path::join;
use crate::protocol::names::{self, Form};
use crate::protocol::{REVOKE_REQUEST, Refusal};
use crate::{Contender, ErrorKind, LockStatus, Result};

/// Enough to hide the round trips, and few enough not to hold up the locks that share the connection.
const READS_AT_ONCE: usize = 256;

/// One of this module's functions, given a path and the name of a node under it.
pub(crate) type Errand<T> = for<'a> fn(&'a zk::Client, &'a str, &'a str) -> BoxFuture<'a, Result<T, Setback>>;

/// A failure ends the errand; an unknown outcome has it run again on the next connection.
pub(crate) enum Setback {
    Failed(crate::Error),
    Broken(Broken),
}

/// `None` if the node does not exist.
fn found<T>(result: Result<T, zk::Error>, action: &str, path: &str) -> Result<Option<T>, Setback> {
    match settle(result, action, path).map_err(Setback::Broken)? {
        Ok(value) => Ok(Some(value)),
        Err(Refusal::NoNode) => Ok(None),
        Err(Refusal::Failed(error)) => Err(Setback::Failed(error)),
    }
}

pub(crate) async fn contenders(client: &zk::Client, path: &str) -> Result<Vec<Contender>, Setback> {
    let (synced, children) = (client.sync(path), client.list_children(path));
    found(synced.await, "sync", path)?;
    describe(client, path, &found(children.await, "list", path)?.unwrap_or_default(), usize::MAX).await
}

/// The holder, and how many are ahead of the first node whose name starts with `prefix`.
pub(crate) async fn standing(
    client: &zk::Client,
    path: &str,
    prefix: &str,
) -> Result<Option<(Contender, usize)>, Setback> {
    let children = found(client.list_children(path).await, "list", path)?.unwrap_or_default();
    let ahead = in_order(&children).iter().position(|(.., name)| name.starts_with(prefix));
    Ok(describe(client, path, &children, 1).await?.pop().zip(ahead))
}

fn in_order(children: &[String]) -> Vec<(i64, Form, String)> {
    let mut nodes: Vec<_> = children
        .iter()
        .filter_map(|name| names::parse(name).map(|(form, number)| (number, form, name.clone())))
        .filter(|(_, form, _)| *form != Form::Twin)
        .collect();
    nodes.sort_unstable_by_key(|(number, ..)| *number);
    nodes
}

/// Reads the `first` so many contenders.
async fn describe(
    client: &zk::Client,
    path: &str,
    children: &[String],
    first: usize,
) -> Result<Vec<Contender>, Setback> {
    let present: HashSet<&String> = children.iter().collect();
    let reads = stream::iter(in_order(children).into_iter().take(first)).map(|(_, form, node)| {
        let has_twin = names::twin_of(&node).is_some_and(|twin| present.contains(&twin));
        async move {
            let full_path = join(path, &node);
            Ok(found(client.get_data(&full_path).await, "read", &full_path)?.map(|(data, stat)| Contender {
                identifier: String::from_utf8_lossy(&data).into_owned(),
                node,
                since: UNIX_EPOCH + Duration::from_millis(stat.ctime.max(0) as u64),
                token: stat.czxid,
                form,
                has_twin,
            }))
        }
    });
    reads
        .buffered(READS_AT_ONCE)
        .try_filter_map(|contender| std::future::ready(Ok(contender)))
        .try_collect()
        .await
}

pub(crate) async fn locks(client: &zk::Client, root: &str) -> Result<Vec<LockStatus>, Setback> {
    found(client.sync(root).await, "sync", root)?;
    let (mut locks, mut level) = (Vec::new(), vec![root.to_owned()]);
    while !level.is_empty() {
        let mut visits = stream::iter(std::mem::take(&mut level))
            .map(|path| async move { (visit(client, &path).await, path) })
            .buffer_unordered(READS_AT_ONCE);
        while let Some((result, path)) = visits.next().await {
            match result {
                Ok((contenders, below)) => {
                    level.extend(below);
                    locks.extend((!contenders.is_empty()).then_some(LockStatus {
                        path,
                        contenders,
                        readable: true,
                    }));
                }
                Err(Setback::Failed(error)) if error.kind() == ErrorKind::Denied && path != root => {
                    locks.push(LockStatus { path, contenders: Vec::new(), readable: false });
                }
                Err(setback) => return Err(setback),
            }
        }
    }
    locks.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(locks)
}

/// The contenders on a path, and the paths below it.
async fn visit(client: &zk::Client, path: &str) -> Result<(Vec<Contender>, Vec<String>), Setback> {
    let children = found(client.list_children(path).await, "list", path)?.unwrap_or_default();
    let below =
        children.iter().filter(|name| names::parse(name).is_none()).map(|name| join(path, name)).collect();
    Ok((describe(client, path, &children, usize::MAX).await?, below))
}

pub(crate) async fn request_revoke(client: &zk::Client, path: &str, name: &str) -> Result<bool, Setback> {
    let node = join(path, name);
    Ok(found(client.set_data(&node, REVOKE_REQUEST.as_bytes(), None).await, "write to", &node)?.is_some())
}

pub(crate) async fn evict(client: &zk::Client, path: &str, name: &str) -> Result<bool, Setback> {
    let node = join(path, name);
    let existed = found(client.delete(&node, None).await, "delete", &node)?.is_some();
    // kazoo's waiters stand behind the twin.
    if let Some(twin) = names::twin_of(name).map(|twin| join(path, &twin)) {
        found(client.delete(&twin, None).await, "delete", &twin)?;
    }
    Ok(existed)
}
