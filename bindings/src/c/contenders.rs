use std::ffi::{CString, c_char};
use std::time::UNIX_EPOCH;

use zklock::Contender;
use zklock::embed::Pending;

use super::boundary::{c_string, give, required, run, with};
use super::code::zklock_code;
use super::mutex::zklock_mutex;

/// A lock's queue at one moment: the holder and then the waiters, of every library, in order.
/// Its strings live as long as it does. An index past the end gives NULL or 0.
pub struct zklock_contenders(Vec<Entry>);

struct Entry {
    identifier: CString,
    node: CString,
    since_ms: i64,
    token: i64,
}

impl From<Contender> for Entry {
    fn from(contender: Contender) -> Self {
        Self {
            identifier: c_string(&contender.identifier),
            node: c_string(&contender.node),
            since_ms: contender.since.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
            token: contender.token,
        }
    }
}

fn read<T: Default>(contenders: Option<&zklock_contenders>, index: usize, field: fn(&Entry) -> T) -> T {
    with(contenders.and_then(|contenders| contenders.0.get(index)), field)
}

/// Asks the server who holds and who waits.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_mutex_contenders(
    mutex: Option<&zklock_mutex>,
    contenders: Option<&mut *mut zklock_contenders>,
    message: Option<&mut *mut c_char>,
) -> zklock_code {
    let list = || {
        let mutex = required("mutex", mutex)?.mutex.clone();
        let found = Pending::new(async move { mutex.contenders().await }).wait()?;
        Ok(Some(zklock_contenders(found.into_iter().map(Entry::from).collect())))
    };
    run(message, || give("contenders", contenders, list))
}

/// How many there are.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_count(contenders: Option<&zklock_contenders>) -> usize {
    with(contenders, |contenders| contenders.0.len())
}

/// A contender's identifier. Anyone can choose it, so escape it before it reaches a terminal.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_identifier(
    contenders: Option<&zklock_contenders>,
    index: usize,
) -> *const c_char {
    read(contenders, index, |entry| entry.identifier.as_ptr())
}

/// The name of a contender's node under the lock's path.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_node(
    contenders: Option<&zklock_contenders>,
    index: usize,
) -> *const c_char {
    read(contenders, index, |entry| entry.node.as_ptr())
}

/// When a contender joined the queue, in Unix milliseconds by the server's clock.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_since_ms(contenders: Option<&zklock_contenders>, index: usize) -> i64 {
    read(contenders, index, |entry| entry.since_ms)
}

/// The fencing token that a contender has, or will have when it is granted.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_token(contenders: Option<&zklock_contenders>, index: usize) -> i64 {
    read(contenders, index, |entry| entry.token)
}

/// Frees the list.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_contenders_free(contenders: Option<Box<zklock_contenders>>) {
    with(contenders, drop);
}
