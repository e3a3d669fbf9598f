use zklock::{Owner, Result};

use super::boundary::invalid;

/// Who holds a lock: an owner re-enters what it holds, and any other owner waits. Copy it freely, but never
/// make one up. It needs no freeing, and is never reused.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct zklock_owner {
    /// Equal for equal owners, and never 0.
    pub id: u64,
}

impl zklock_owner {
    /// All zeroed owners would be one, and would enter a lock together.
    pub(super) fn checked(self) -> Result<Owner> {
        match self.id {
            0 => Err(invalid("owner", "must come from zklock_owner_new or zklock_owner_of_thread")),
            id => Ok(Owner::from_raw(id)),
        }
    }
}

/// A new owner, for work that is not one thread's: a request in an event loop, a goroutine, a callback.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_owner_new() -> zklock_owner {
    zklock_owner { id: Owner::unique().to_raw() }
}

/// The calling thread's owner, which the calls that take no owner use.
#[unsafe(no_mangle)]
pub extern "C" fn zklock_owner_of_thread() -> zklock_owner {
    zklock_owner { id: Owner::current_thread().to_raw() }
}
