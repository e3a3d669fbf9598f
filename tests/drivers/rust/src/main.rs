//! The Rust API behind the protocol in `tests/drivers/README.md`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, UNIX_EPOCH};
use std::{io, thread};

use zklock::blocking::{Client, Mutex};
use zklock::embed::{self, KeptGuard, Pending};
use zklock::{Guard, Options, Owner};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Objects by the names that the harness gave them.
struct Table<T>(LazyLock<std::sync::Mutex<HashMap<String, T>>>);

impl<T: Clone> Table<T> {
    const fn new() -> Self {
        Self(LazyLock::new(Default::default))
    }

    fn get(&self, name: &str) -> Result<T> {
        Ok(self.0.lock().unwrap().get(name).ok_or_else(|| format!("nothing is named {name}"))?.clone())
    }

    /// Nobody can look the name up while `make` runs, so a cancel cannot miss an acquire that has begun.
    fn put(&self, name: &str, make: impl FnOnce() -> T) -> T {
        self.0.lock().unwrap().entry(name.into()).or_insert_with(make).clone()
    }
}

static CLIENTS: Table<Client> = Table::new();
static MUTEXES: Table<Mutex> = Table::new();
static ACQUIRES: Table<Arc<Pending<Guard>>> = Table::new();
static GUARDS: Table<KeptGuard> = Table::new();

fn main() -> Result<()> {
    let mut actors = HashMap::new();
    for line in io::stdin().lines() {
        let line = line?;
        let actor = line.split('\t').nth(1).ok_or("a command needs an actor")?;
        actors.entry(actor.to_owned()).or_insert_with(start_actor).send(line)?;
    }
    Ok(())
}

fn start_actor() -> mpsc::Sender<String> {
    let (sender, commands) = mpsc::channel::<String>();
    thread::spawn(move || {
        for line in commands {
            let fields: Vec<_> = line.split('\t').collect();
            let reply = match run(&fields[2..]) {
                Ok(values) => [vec!["ok".into()], values].concat(),
                Err(error) => {
                    let kind = error.downcast_ref::<zklock::Error>().map(|error| error.kind().to_string());
                    vec!["error".into(), kind.unwrap_or("Driver".into()), error.to_string()]
                }
            };
            let reply: Vec<_> = reply.iter().map(|field| field.replace(['\t', '\r', '\n'], " ")).collect();
            println!("{}\t{}", fields[0], reply.join("\t"));
        }
    });
    sender
}

fn run(command: &[&str]) -> Result<Vec<String>> {
    let value = |value: &dyn ToString| Ok(vec![value.to_string()]);
    match *command {
        ["connect", name, ref options @ ..] => {
            let client = Client::connect(client_options(options)?)?;
            CLIENTS.put(name, || client);
        }
        ["close", client] => CLIENTS.get(client)?.close(),
        ["mutex", name, client, path, ref options @ ..] => {
            let mutex = with_options(CLIENTS.get(client)?.mutex(path)?, options)?;
            MUTEXES.put(name, || mutex);
        }
        ["acquire", guard, mutex] => acquire(guard, &MUTEXES.get(mutex)?, None)?,
        ["acquire", guard, mutex, timeout] => acquire(guard, &MUTEXES.get(mutex)?, Some(millis(timeout)?))?,
        ["try", guard, mutex] => match acquire(guard, &MUTEXES.get(mutex)?, Some(Duration::ZERO)) {
            Err(error) if !error.is_busy() => return Err(error.into()),
            outcome => return value(&outcome.is_ok()),
        },
        ["cancel", guard] => ACQUIRES.get(guard)?.cancel(),
        ["release", guard] => embed::release(&GUARDS.get(guard)?).wait()?,
        ["unlock", mutex] => {
            embed::release(&embed::guard_of(MUTEXES.get(mutex)?.as_ref(), Owner::current_thread())?).wait()?
        }
        ["token", guard] => return value(&GUARDS.get(guard)?.token()),
        ["held", guard] => return value(&GUARDS.get(guard)?.is_held()),
        [signal @ ("wait_lost" | "wait_revoke"), guard, timeout] => {
            let (sender, fired) = mpsc::channel();
            let callback = move || _ = sender.send(());
            match signal {
                "wait_lost" => GUARDS.get(guard)?.on_lost(callback),
                _ => GUARDS.get(guard)?.on_revoke(callback),
            }
            return value(&fired.recv_timeout(millis(timeout)?).is_ok());
        }
        ["revoke", client, node_path] => {
            let (path, node) = node_path.rsplit_once('/').ok_or("a node's path has a slash")?;
            let mutex = CLIENTS.get(client)?.mutex(path)?;
            let contender = mutex.contenders()?.into_iter().find(|contender| contender.node == node);
            mutex.request_revoke(&contender.ok_or("no such contender")?)?;
        }
        ["contenders", mutex] => return contenders(&MUTEXES.get(mutex)?),
        _ => return Err(format!("unknown command {:?}", command.first()).into()),
    }
    Ok(Vec::new())
}

fn acquire(name: &str, mutex: &Mutex, timeout: Option<Duration>) -> zklock::Result<()> {
    let start = || Arc::new(embed::acquire(mutex.as_ref(), Owner::current_thread(), timeout));
    let guard = ACQUIRES.put(name, start).wait()?;
    GUARDS.put(name, || guard.into());
    Ok(())
}

fn contenders(mutex: &Mutex) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for contender in mutex.contenders()? {
        let since = contender.since.duration_since(UNIX_EPOCH)?.as_millis();
        values.extend([contender.identifier, contender.node, since.to_string()]);
    }
    Ok(values)
}

fn client_options(fields: &[&str]) -> Result<Options> {
    let partner = |key| values(fields, key).next().ok_or_else(|| format!("{key} is missing"));
    fields.iter().try_fold(Options::new(), |options, field| {
        Ok(match field.split_once('=').ok_or("an option needs a value")? {
            ("hosts", hosts) => options.hosts(hosts),
            ("session_timeout_ms", time) => options.session_timeout(millis(time)?),
            ("connect_timeout_ms", time) => options.connect_timeout(millis(time)?),
            ("retry_base_ms", time) => options.retry_base(millis(time)?),
            ("max_retries", count) => options.max_retries(count.parse()?),
            ("digest_user", user) => options.digest(user, partner("digest_password")?),
            ("sasl_user", user) => options.sasl(user, partner("sasl_password")?),
            ("tls_ca", file) => options.tls_ca(file),
            ("tls_cert", file) => options.tls_identity(file, partner("tls_key")?),
            ("digest_password" | "sasl_password" | "tls_key", _) => options,
            ("acl", _) => options.acl(values(fields, "acl")),
            ("kazoo_compat", on) => options.kazoo_compat(on.parse()?),
            (key, _) => return Err(format!("unknown option {key}").into()),
        })
    })
}

fn with_options(mut mutex: Mutex, fields: &[&str]) -> Result<Mutex> {
    for identifier in values(fields, "identifier") {
        mutex = mutex.with_identifier(identifier)?;
    }
    for limit in values(fields, "max_contenders") {
        mutex = mutex.with_max_contenders(limit.parse()?)?;
    }
    Ok(mutex)
}

fn values<'a>(fields: &[&'a str], key: &str) -> impl Iterator<Item = &'a str> {
    fields.iter().filter_map(move |field| field.strip_prefix(key)?.strip_prefix('='))
}

fn millis(text: &str) -> Result<Duration> {
    Ok(Duration::from_millis(text.parse()?))
}
