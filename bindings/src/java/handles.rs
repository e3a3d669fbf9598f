//! The objects that Java refers to. A handle is a number that is never reused, and not a pointer, so no
//! order of calls from any threads can reach freed memory.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use jni::Env;
use jni::objects::JClass;
use jni::sys::jlong;
use zklock::{Error, ErrorKind};

use super::failure::{Result, Throw};

/// In place of a handle: there is no such object.
pub(super) const NONE: jlong = 0;

static OBJECTS: RwLock<BTreeMap<jlong, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

natives! { "zklock.Handles":
    { static extern fn free(handle: jlong) }
}

pub(super) fn add(object: impl Any + Send + Sync) -> jlong {
    static NEXT: AtomicI64 = AtomicI64::new(NONE + 1);
    let (handle, object) = (NEXT.fetch_add(1, Ordering::Relaxed), Arc::new(object));
    OBJECTS.write().unwrap_or_else(PoisonError::into_inner).insert(handle, object);
    handle
}

/// `None` once the handle is freed.
pub(super) fn find<T: Any + Send + Sync>(handle: jlong) -> Option<Arc<T>> {
    OBJECTS.read().unwrap_or_else(PoisonError::into_inner).get(&handle)?.clone().downcast().ok()
}

pub(super) fn get<T: Any + Send + Sync>(handle: jlong) -> Result<Arc<T>> {
    find(handle)
        .ok_or_else(|| Error::new(ErrorKind::Internal, "a native object was used after its end").into())
}

fn free(_: &mut Env, _: JClass, handle: jlong) -> Result<()> {
    let object = OBJECTS.write().unwrap_or_else(PoisonError::into_inner).remove(&handle);
    // Dropping a call leaves its queue, which is no work to do under the table's lock.
    drop(object);
    Ok(())
}
