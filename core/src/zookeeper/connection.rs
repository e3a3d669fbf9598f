//! One connection: requests out, replies and watch events in, until anything goes wrong.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use foldhash::HashMap;
use futures_lite::future::poll_fn;
use futures_util::future::{AbortHandle, BoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use zookeeper_client as zk;

use super::batch::{self, Batch, Outcome, Server};
use super::dial::Task;
use super::{Broken, parents};
use crate::clock::Time;
use crate::protocol::{Answer, Op, Path, Reply, Request};

/// This many requests in flight keep the server busy until more can be sent.
const SATURATED: usize = 6;

type Event = (Path, String, zk::EventType);

pub(crate) struct Connection {
    server: Arc<Server>,
    task: Task,
    /// In the order of sending, which is the order of the replies.
    in_flight: VecDeque<(Time, BoxFuture<'static, Result<Outcome, Broken>>)>,
    /// Work on parents, which takes several steps and keeps no order.
    chores: FuturesUnordered<BoxFuture<'static, Result<Reply, Broken>>>,
    /// `None` for a watch that was called off.
    events: FuturesUnordered<BoxFuture<'static, Option<Event>>>,
    watches: HashMap<(Path, String), AbortHandle>,
    last_reply: Time,
}

impl Connection {
    pub(super) fn new(server: Server, task: Task) -> Self {
        Self {
            server: Arc::new(server),
            task,
            in_flight: VecDeque::new(),
            chores: FuturesUnordered::new(),
            events: FuturesUnordered::new(),
            watches: HashMap::default(),
            last_reply: Time::default(),
        }
    }

    pub fn client(&self) -> zk::Client {
        self.server.client.clone()
    }

    pub fn send(&mut self, mut requests: Vec<Request>) {
        let is_apart = |op: &Op| matches!(op, Op::Unwatch { .. } | Op::MakeParents | Op::ResetCounter);
        for Request { path, sent, op } in requests.extract_if(.., |request| is_apart(&request.op)) {
            let server = self.server.clone();
            let reply = {
                let path = path.clone();
                move |answer| Reply { path, sent, answer }
            };
            match op {
                Op::Unwatch { name } => self.unwatch(path, name),
                Op::MakeParents => self.chores.push(Box::pin(async move {
                    parents::make(&server, &path).await.map(Answer::ParentsMade).map(reply)
                })),
                _ => self.chores.push(Box::pin(async move {
                    parents::reset_counter(&server, &path).await.map(Answer::CounterReset).map(reply)
                })),
            }
        }
        for batch in batch::plan(requests, &self.server) {
            self.start(batch);
        }
    }

    fn start(&mut self, batch: Batch) {
        let mut reply = batch.run(self.server.clone()).boxed();
        // The first poll hands the request to the crate, which fixes its place in the order.
        if let Poll::Ready(early) = reply.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            reply = std::future::ready(early).boxed();
        }
        self.in_flight.push_back((Time::now(), reply));
    }

    fn unwatch(&mut self, path: Path, name: String) {
        // 3.4 hangs up on a request to remove a watch, so there it stays until the node goes.
        if !self.server.legacy
            && let Some(watch) = self.watches.remove(&(path, name))
        {
            watch.abort();
        }
    }

    fn keep_watch(&mut self, path: Path, name: String, watcher: zk::OneshotWatcher) {
        let key = (path.clone(), name.clone());
        let (event, handle) = abortable(async move { (path, name, watcher.changed().await.event_type) });
        self.events.push(event.map(Result::ok).boxed());
        if let Some(older) = self.watches.insert(key, handle) {
            older.abort();
        }
    }

    /// Ready once `replies` has anything in it. Those that came before a break are still added.
    pub fn poll(&mut self, cx: &mut Context<'_>, replies: &mut Vec<Reply>) -> Poll<Result<(), Broken>> {
        let is_broken = poll_broken(&self.server.client, &mut self.task, cx).is_ready();
        while let Some(Poll::Ready(outcome)) =
            self.in_flight.front_mut().map(|(_, reply)| reply.poll_unpin(cx))
        {
            self.in_flight.pop_front();
            self.last_reply = Time::now();
            match outcome? {
                Outcome::Replies(more) => replies.extend(more),
                Outcome::Watching(reply, name, watcher) => {
                    self.keep_watch(reply.path.clone(), name, watcher);
                    replies.push(reply);
                }
                Outcome::RetryApart(requests) => {
                    requests.into_iter().for_each(|request| self.start(Batch::Apart(request)));
                    cx.waker().wake_by_ref();
                }
            }
        }
        // The crate's watchers panic if they are polled after its task has ended.
        if is_broken {
            return Poll::Ready(Err(Broken(zk::Error::ConnectionLoss.to_string())));
        }
        while let Poll::Ready(Some(reply)) = self.chores.poll_next_unpin(cx) {
            replies.push(reply?);
        }
        while let Poll::Ready(Some(event)) = self.events.poll_next_unpin(cx) {
            let Some((path, name, event)) = event else { continue };
            self.watches.remove(&(path.clone(), name.clone()));
            let answer = Answer::Fired { name, deleted: event == zk::EventType::NodeDeleted };
            replies.push(Reply { path, sent: Time::default(), answer });
        }
        if replies.is_empty() { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    /// The server has enough to do. More requests had better wait for a reply, and then go merged.
    pub fn is_saturated(&self) -> bool {
        self.in_flight.len() >= SATURATED
    }

    /// Since when the server has owed an answer and given none.
    pub fn silent_since(&self) -> Option<Time> {
        self.in_flight.front().map(|(sent, _)| self.last_reply.max(*sent))
    }

    /// Ends the session, which deletes its nodes. False if the server did not confirm that.
    pub async fn end_session(self) -> bool {
        let Self { server, mut task, in_flight, chores, events, .. } = self;
        let state = server.client.state_watcher();
        // The crate closes the session once its last client is gone. Watchers go after that, in silence.
        drop((in_flight, chores, server));
        drop(events);
        poll_fn(|cx| match task.as_mut().poll(cx) {
            Poll::Pending if state.peek_state() == zk::SessionState::SyncConnected => Poll::Pending,
            _ => Poll::Ready(state.peek_state() == zk::SessionState::Closed),
        })
        .await
    }
}

fn poll_broken(client: &zk::Client, task: &mut Task, cx: &mut Context<'_>) -> Poll<()> {
    match task.as_mut().poll(cx) {
        Poll::Pending if client.state() == zk::SessionState::SyncConnected => Poll::Pending,
        _ => Poll::Ready(()),
    }
}

/// Runs the connection until it breaks.
pub(super) async fn until_broken(client: &zk::Client, task: &mut Task) {
    poll_fn(|cx| poll_broken(client, task, cx)).await;
}
