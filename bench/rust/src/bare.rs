//! No lock, only the two writes that any lock needs. Caller and connection share one thread.

use std::sync::Arc;

use futures_lite::future::block_on;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use zookeeper_client::{Acls, Client, CreateMode};

use crate::tally::Tally;
use crate::{Plan, Result, Worker, executor};

pub struct Bare {
    runtime: Handle,
    clients: Vec<Client>,
    tasks: Vec<JoinHandle<()>>,
}

impl Bare {
    pub fn new() -> Result<Self> {
        Ok(Self { runtime: executor::start()?, clients: Vec::new(), tasks: Vec::new() })
    }
}

impl Worker for Bare {
    fn connect(&mut self, hosts: &str) -> Result<()> {
        let hosts = hosts.to_owned();
        self.clients.push(block_on(self.runtime.spawn(async move { Client::connect(&hosts).await }))??);
        Ok(())
    }

    fn start(&mut self, plan: &Plan, tally: &Arc<Tally>) -> Result<()> {
        for (contender, client) in (0..plan.contenders).zip(self.clients.iter().cycle()) {
            let (client, path, tally) = (client.clone(), plan.path_of(contender), tally.clone());
            let task = async move { tally.finish(contend(client, &path, &tally, contender).await) };
            self.tasks.push(self.runtime.spawn(task));
        }
        Ok(())
    }

    fn stop(&mut self) -> Result<()> {
        self.clients.clear();
        Ok(self.tasks.drain(..).try_for_each(block_on)?)
    }
}

async fn contend(client: Client, path: &str, tally: &Tally, contender: usize) -> Result<()> {
    client.mkdir(path, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?;
    let prefix = format!("{path}/node-");
    let options = CreateMode::EphemeralSequential.with_acls(Acls::anyone_all());
    while tally.is_running() {
        let (_, sequence) = client.create(&prefix, &[], &options).await?;
        tally.visit(contender).await;
        client.delete(&format!("{prefix}{sequence}"), None).await?;
    }
    Ok(())
}
