use std::ffi::c_char;

use zklock::Options;
use zklock::blocking::Client;

use super::boundary::{give, required, run, text, with};
use super::code::zklock_code;
use super::mutex::zklock_mutex;
use super::options::zklock_options;

/// A connection to ZooKeeper. It serves any number of locks and threads, and outlives its sessions.
pub struct zklock_client(Client);

/// Connects to `hosts`, such as "zk1:2181,zk2:2181" with an optional "/chroot". NULL `hosts` means the
/// variable ZKLOCK_HOSTS, or else "127.0.0.1:2181". NULL `options` means the defaults.
///
/// Fails with `ZKLOCK_UNAVAILABLE` after the connect timeout, or with `ZKLOCK_DENIED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_client_connect(
    hosts: *const c_char,
    options: Option<&zklock_options>,
    client: Option<&mut *mut zklock_client>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let connect = || {
        let mut options = options.map_or_else(|| Ok(Options::new()), zklock_options::build)?;
        if !hosts.is_null() {
            // SAFETY: the caller passes a C string, which is copied.
            options = options.hosts(unsafe { text("hosts", hosts) }?);
        }
        Ok(Some(zklock_client(Client::connect(options)?)))
    };
    run(message, || give("client", client, connect))
}

/// The lock at `path`. It sends nothing. "/a/b", "a/b" and "/a/b/" are the same lock, and so are two
/// mutexes for one path on one client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zklock_client_mutex(
    client: Option<&zklock_client>,
    path: *const c_char,
    mutex: Option<&mut *mut zklock_mutex>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let make = || {
        // SAFETY: the caller passes a C string, which is copied.
        let path = unsafe { text("path", path) }?;
        Ok(Some(zklock_mutex::new(required("client", client)?.0.mutex(path)?.as_ref().clone())))
    };
    run(message, || give("mutex", mutex, make))
}

/// Marks every guard lost, wakes every waiter with `ZKLOCK_CLOSED` and ends the session, waiting 2 s at
/// most. Closing twice does no harm.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_client_close(client: Option<&zklock_client>) {
    with(client, |client| client.0.close());
}

/// Frees the handle. A session that was not closed ends once its mutexes are freed and nothing is held.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_client_free(client: Option<Box<zklock_client>>) {
    with(client, drop);
}
