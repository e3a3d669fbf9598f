//! `Guard`. Its release frees the handle while other threads may be reading it, so those only `find` it.

use jni::Env;
use jni::objects::JObject;
use jni::sys::{jboolean, jlong};
use zklock::embed::KeptGuard;

use super::calls::{self, Outcome};
use super::failure::{Result, Throw};
use super::handles;

natives! { "zklock.Guard":
    { extern fn token(guard: jlong) -> jlong }
    { extern fn start_release(guard: jlong) -> jlong }
    { extern fn is_held(guard: jlong) -> jboolean }
    { extern fn is_revoke_requested(guard: jlong) -> jboolean }
    { extern fn start_lost(guard: jlong) -> jlong }
    { extern fn start_revoke_requested(guard: jlong) -> jlong }
}

fn token(_: &mut Env, _: JObject, guard: jlong) -> Result<jlong> {
    Ok(handles::get::<KeptGuard>(guard)?.token())
}

fn start_release(_: &mut Env, _: JObject, guard: jlong) -> Result<jlong> {
    Ok(release(&*handles::get(guard)?))
}

pub(super) fn release(guard: &KeptGuard) -> jlong {
    let confirmed = guard.release();
    calls::start(async { confirmed.await.map(|()| Outcome::Nothing) })
}

fn is_held(_: &mut Env, _: JObject, guard: jlong) -> Result<jboolean> {
    Ok(handles::find::<KeptGuard>(guard).is_some_and(|guard| guard.is_held()))
}

fn is_revoke_requested(_: &mut Env, _: JObject, guard: jlong) -> Result<jboolean> {
    Ok(handles::find::<KeptGuard>(guard).is_some_and(|guard| guard.is_revoke_requested()))
}

fn start_lost(_: &mut Env, _: JObject, guard: jlong) -> Result<jlong> {
    Ok(start_signal(handles::find::<KeptGuard>(guard).map(|guard| guard.lost())))
}

fn start_revoke_requested(_: &mut Env, _: JObject, guard: jlong) -> Result<jlong> {
    Ok(start_signal(handles::find::<KeptGuard>(guard).map(|guard| guard.revoke_requested())))
}

fn start_signal(signal: Option<impl Future<Output = bool> + Send + 'static>) -> jlong {
    signal.map_or(handles::NONE, |signal| calls::start(async { Ok(Outcome::Answer(signal.await)) }))
}
