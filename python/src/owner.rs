//! Who is calling: the running asyncio task, or else the greenlet, or else the thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use pyo3::prelude::*;
use zklock::{Owner, embed};

use crate::lookup::{Lookup, Name};
use crate::{callout, under_gil};

/// For each thread, the living tasks and greenlets of it that have been owners.
static RESIDENTS: Mutex<BTreeMap<u64, BTreeSet<u64>>> = Mutex::new(BTreeMap::new());

/// The owner id of a task or greenlet. It is kept in an attribute of that object, and ends with it.
#[pyclass(module = "zklock._native", frozen)]
struct Resident {
    owner: Owner,
    thread: Owner,
}

impl Drop for Resident {
    fn drop(&mut self) {
        // The interpreter frees objects under the GIL.
        let Ok(mut residents) = RESIDENTS.lock() else { return };
        if let Some(of_thread) = residents.get_mut(&self.thread.to_raw()) {
            of_thread.remove(&self.owner.to_raw());
            if of_thread.is_empty() {
                residents.remove(&self.thread.to_raw());
            }
        }
    }
}

/// Builds the class at import, so that no fork can come in the middle of that.
pub fn prepare(py: Python<'_>) {
    py.get_type::<Resident>();
}

pub fn current(py: Python<'_>) -> PyResult<Owner> {
    static ATTRIBUTE: Name = Name::new("_zklock_owner");
    let runner = match running_task(py)? {
        None => child_greenlet(py)?,
        task => task,
    };
    let Some(runner) = runner else { return Ok(Owner::current_thread()) };
    if let Some(resident) = runner.getattr_opt(ATTRIBUTE.get(py))? {
        return Ok(resident.cast::<Resident>()?.get().owner);
    }
    let (owner, thread) = (Owner::unique(), Owner::current_thread());
    under_gil(py, &RESIDENTS).entry(thread.to_raw()).or_default().insert(owner.to_raw());
    runner.setattr(ATTRIBUTE.get(py), Resident { owner, thread })?;
    Ok(owner)
}

/// The calling thread's running event loop, or None. It does not import asyncio.
#[pyfunction]
pub fn running_loop(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    // Unlike `get_running_loop` it gives None where there is no loop, and an exception is slow.
    static RUNNING_LOOP: Lookup = Lookup::new("asyncio", "_get_running_loop");
    let Some(running_loop) = RUNNING_LOOP.if_imported(py)? else { return Ok(None) };
    Ok(Some(callout::call(running_loop, ())?).filter(|event_loop| !event_loop.is_none()))
}

fn running_task(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    static CURRENT_TASK: Lookup = Lookup::new("asyncio", "current_task");
    let Some(event_loop) = running_loop(py)? else { return Ok(None) };
    Ok(Some(CURRENT_TASK.call(py, (event_loop,))?).filter(|task| !task.is_none()))
}

/// A thread's main greenlet is the thread, so importing greenlet changes nobody's identity.
fn child_greenlet(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    static GETCURRENT: Lookup = Lookup::new("greenlet", "getcurrent");
    static PARENT: Name = Name::new("parent");
    let Some(getcurrent) = GETCURRENT.if_imported(py)? else { return Ok(None) };
    let greenlet = callout::call(getcurrent, ())?;
    Ok((!greenlet.getattr(PARENT.get(py))?.is_none()).then_some(greenlet))
}

/// Whether an owner that runs on this thread, other than `caller`, holds or awaits the lock.
pub fn has_rival_on_this_thread(py: Python<'_>, mutex: &zklock::Mutex, caller: Owner) -> bool {
    let (residents, thread) = (under_gil(py, &RESIDENTS), Owner::current_thread());
    residents.get(&thread.to_raw()).is_some_and(|residents| {
        let is_here = |owner: &Owner| *owner == thread || residents.contains(&owner.to_raw());
        embed::owners(mutex).iter().any(|owner| *owner != caller && is_here(owner))
    })
}
