//! `ZkLockClient` and its options.

use std::str::FromStr;

use jni::Env;
use jni::objects::{JClass, JObject, JObjectArray, JString};
use jni::sys::jlong;
use zklock::{Client, Error, ErrorKind, Options, embed};

use super::calls::{self, Outcome};
use super::failure::{Result, Throw};
use super::handles;

natives! { "zklock.ZkLockClient":
    { static extern fn start_connect(options: JString[][]) -> jlong }
    { extern fn mutex(client: jlong, path: JString) -> jlong }
    { extern fn start_close(client: jlong) -> jlong }
}

fn start_connect(env: &mut Env, _: JClass, rows: JObjectArray<JObjectArray<JString>>) -> Result<jlong> {
    calls::wakeups()?;
    let mut options = Options::new();
    for index in 0..rows.len(env)? {
        let row = rows.get_element(env, index)?;
        let texts = (0..row.len(env)?)
            .map(|index| env.with_local_frame(1, |env| row.get_element(env, index)?.try_to_string(env)))
            .collect::<jni::errors::Result<Vec<_>>>()?;
        options = set(options, &texts.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    Ok(calls::start(async { Client::connect(options).await.map(Outcome::Client) }))
}

/// A row is the name of a method of the Java builder, and then its arguments.
fn set(options: Options, row: &[&str]) -> zklock::Result<Options> {
    let duration = |name, seconds| embed::duration(name, parse(name, seconds)?);
    Ok(match *row {
        ["hosts", hosts] => options.hosts(hosts),
        [name @ "sessionTimeout", seconds] => options.session_timeout(duration(name, seconds)?),
        [name @ "connectTimeout", seconds] => options.connect_timeout(duration(name, seconds)?),
        [name @ "retryBase", seconds] => options.retry_base(duration(name, seconds)?),
        [name @ "maxRetries", count] => options.max_retries(parse(name, count)?),
        ["digest", user, password] => options.digest(user, password),
        ["sasl", user, password] => options.sasl(user, password),
        ["tlsCa", ca_file] => options.tls_ca(ca_file),
        ["tlsIdentity", cert_file, key_file] => options.tls_identity(cert_file, key_file),
        ["acl", ref entries @ ..] => options.acl(entries.iter().copied()),
        [name @ "kazooCompat", enabled] => options.kazoo_compat(parse(name, enabled)?),
        _ => return Err(Error::new(ErrorKind::Internal, "libzklock.so is not of the jar's version")),
    })
}

fn parse<T: FromStr>(name: &str, text: &str) -> zklock::Result<T> {
    text.parse().map_err(|_| Error::new(ErrorKind::InvalidArgument, format!("{name} must not be {text}")))
}

fn mutex(env: &mut Env, _: JObject, client: jlong, path: JString) -> Result<jlong> {
    Ok(handles::add(handles::get::<Client>(client)?.mutex(&path.try_to_string(env)?)?))
}

fn start_close(_: &mut Env, _: JObject, client: jlong) -> Result<jlong> {
    let client = handles::get::<Client>(client)?;
    Ok(calls::start(async move {
        client.close().await;
        Ok(Outcome::Nothing)
    }))
}
