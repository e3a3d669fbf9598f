//! Pairs each `__exit__` with the guard of its `__enter__`, since Python passes nothing between the two.

use std::sync::Mutex;

use pyo3::prelude::*;
use zklock::Owner;
use zklock::embed::{self, KeptGuard};

use crate::error::OrRaise;
use crate::under_gil;

struct Block {
    guard: KeptGuard,
    /// What the owner held before the block, and must still hold after it.
    outer: Option<KeptGuard>,
}

/// The open `with` blocks of one context manager, oldest first.
#[derive(Default)]
pub struct Blocks(Mutex<Vec<Block>>);

impl Blocks {
    pub fn open(&self, py: Python<'_>, guard: KeptGuard, outer: Option<KeptGuard>) {
        under_gil(py, &self.0).push(Block { guard, outer });
    }

    /// Ends the caller's block, and gives the guard to release for it, if one is left.
    pub fn close(&self, py: Python<'_>, mutex: &zklock::Mutex, caller: Owner) -> PyResult<Option<KeptGuard>> {
        let block = match self.pop(py, caller) {
            Some(block) => block,
            None => match embed::guard_of(mutex, caller) {
                // As with an RLock, `__exit__` may follow a plain `acquire`.
                Ok(guard) => return Ok(Some(guard)),
                Err(not_owner) => self.pop_foreign(py).ok_or(not_owner).or_raise(py)?,
            },
        };
        if block.guard.is_open() {
            return Ok(Some(block.guard));
        }
        // It was released inside the block, and perhaps acquired again.
        let innermost = embed::guard_of(mutex, block.guard.owner()).ok();
        Ok(innermost.filter(|innermost| Some(innermost) != block.outer.as_ref()))
    }

    fn pop(&self, py: Python<'_>, owner: Owner) -> Option<Block> {
        let mut blocks = under_gil(py, &self.0);
        let index = blocks.iter().rposition(|block| block.guard.owner() == owner)?;
        Some(blocks.remove(index))
    }

    /// A generator may be finished by another thread or task than the one that entered its block. If the
    /// blocks have several owners there is no telling which is meant, and a wrong guess would free a holder.
    fn pop_foreign(&self, py: Python<'_>) -> Option<Block> {
        let mut blocks = under_gil(py, &self.0);
        let owner = blocks.last()?.guard.owner();
        if blocks.iter().all(|block| block.guard.owner() == owner) { blocks.pop() } else { None }
    }
}
