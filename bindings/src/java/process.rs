//! What belongs to the JVM and its threads, and to no client.

use jni::Env;
use jni::objects::JClass;
use jni::sys::jlong;
use zklock::{Owner, embed};

use super::failure::{Result, Throw};

natives! { "zklock.Library":
    { static extern fn free_held_locks_at_exit() }
}

natives! { "zklock.Threads":
    { static extern fn new_owner() -> jlong }
}

/// The JVM calls `exit` after the shutdown hooks, with every Java thread stopped.
fn free_held_locks_at_exit(_: &mut Env, _: JClass) -> Result<()> {
    embed::free_held_locks_at_exit();
    Ok(())
}

fn new_owner(_: &mut Env, _: JClass) -> Result<jlong> {
    Ok(Owner::unique().to_raw().cast_signed())
}

pub(super) fn owner(id: jlong) -> Owner {
    Owner::from_raw(id.cast_unsigned())
}
