//! How a blocking call waits: parked with the GIL released, or, under gevent, by yielding to the hub.

use std::cell::Cell;
use std::task::Waker;
use std::time::Duration;

use pyo3::prelude::*;
use zklock::embed::{self, Pending};

use crate::call::{self, Wakeups};
use crate::callout;
use crate::lookup::Lookup;

/// How often the main thread looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// The outer error is an interruption, such as `KeyboardInterrupt`. A grant that came with it is released.
pub fn wait<T: Send>(py: Python<'_>, pending: &Pending<T>) -> PyResult<zklock::Result<T>> {
    if let Some(result) = pending.take(Waker::noop()) {
        return Ok(result);
    }
    match gevent_switchboard(py)? {
        Some(switchboard) => yield_to_hub(&switchboard, pending),
        None => park(py, pending),
    }
}

/// `None` unless gevent runs this thread and may switch here.
pub fn gevent_switchboard(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    static GEVENT: Lookup = Lookup::new("gevent", "spawn");
    static SWITCHBOARD: Lookup = Lookup::new("zklock._gevent", "switchboard");
    if GEVENT.if_imported(py)?.is_none() {
        return Ok(None);
    }
    Ok(Some(SWITCHBOARD.call(py, ())?).filter(|switchboard| !switchboard.is_none()))
}

fn yield_to_hub<T>(switchboard: &Bound<'_, PyAny>, pending: &Pending<T>) -> PyResult<zklock::Result<T>> {
    let id = call::next_id();
    let waker = switchboard.getattr("wakeups")?.cast::<Wakeups>()?.get().0.waker(id);
    loop {
        if let Some(result) = pending.take(&waker) {
            return Ok(result);
        }
        callout::call(&switchboard.getattr("sleep")?, (id,))?;
    }
}

fn park<T: Send>(py: Python<'_>, pending: &Pending<T>) -> PyResult<zklock::Result<T>> {
    if !handles_signals(py)? {
        return Ok(py.detach(|| pending.wait()));
    }
    loop {
        let result = py.detach(|| pending.wait_for(SIGNAL_INTERVAL));
        // Also with a result: the exception would otherwise strike before the caller's `try`.
        py.check_signals()?;
        if let Some(result) = result {
            return Ok(result);
        }
    }
}

/// Only the main thread does, so the others need not take the GIL until their wait is over.
fn handles_signals(py: Python<'_>) -> PyResult<bool> {
    static IS_MAIN_THREAD: Lookup = Lookup::new("zklock._process", "is_main_thread");
    // The thread that forks is the child's main thread.
    thread_local!(static KNOWN: Cell<Option<(u32, bool)>> = const { Cell::new(None) });
    let epoch = embed::process_epoch();
    match KNOWN.get() {
        Some((then, is_main)) if then == epoch => Ok(is_main),
        _ => {
            let is_main = IS_MAIN_THREAD.call(py, ())?.is_truthy()?;
            KNOWN.set(Some((epoch, is_main)));
            Ok(is_main)
        }
    }
}
