//! `ZkMutex`.

use std::time::UNIX_EPOCH;

use jni::objects::{JClass, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jdouble, jint, jlong};
use jni::{Env, jni_sig, jni_str};
use zklock::{Contender, Mutex, embed};

use super::calls::{self, Outcome};
use super::failure::{Result, Throw};
use super::{guard, handles, process};

natives! { "zklock.ZkMutex":
    { extern fn path(mutex: jlong) -> JString }
    { extern fn with_identifier(mutex: jlong, identifier: JString) -> jlong }
    { extern fn with_max_contenders(mutex: jlong, limit: jint) -> jlong }
    { extern fn reenter(mutex: jlong, owner: jlong, seconds: jdouble) -> jlong }
    { extern fn start_acquire(mutex: jlong, owner: jlong, seconds: jdouble, none_if_busy: jboolean) -> jlong }
    { extern fn start_unlock(mutex: jlong, owner: jlong) -> jlong }
    { extern fn guard_of(mutex: jlong, owner: jlong) -> jlong }
    { extern fn is_held_by(mutex: jlong, owner: jlong) -> jboolean }
    { extern fn start_contenders(mutex: jlong) -> jlong }
    { static extern fn read_contenders(contenders: jlong) -> zklock.Contender[] }
}

fn path<'local>(env: &mut Env<'local>, _: JObject, mutex: jlong) -> Result<JString<'local>> {
    Ok(JString::from_str(env, handles::get::<Mutex>(mutex)?.path())?)
}

fn with_identifier(env: &mut Env, _: JObject, mutex: jlong, identifier: JString) -> Result<jlong> {
    let mutex = Mutex::clone(&*handles::get(mutex)?);
    Ok(handles::add(mutex.with_identifier(&identifier.try_to_string(env)?)?))
}

fn with_max_contenders(_: &mut Env, _: JObject, mutex: jlong, limit: jint) -> Result<jlong> {
    let mutex = Mutex::clone(&*handles::get(mutex)?);
    // A negative limit gets the core's refusal of 0.
    Ok(handles::add(mutex.with_max_contenders(limit.try_into().unwrap_or(0))?))
}

fn reenter(_: &mut Env, _: JObject, mutex: jlong, owner: jlong, seconds: jdouble) -> Result<jlong> {
    // A bad timeout is refused whether or not this call would have waited.
    embed::duration("the timeout", seconds)?;
    let guard = embed::reenter(&*handles::get(mutex)?, process::owner(owner)).transpose()?;
    Ok(guard.map_or(handles::NONE, handles::add))
}

fn start_acquire(
    _: &mut Env,
    _: JObject,
    mutex: jlong,
    owner: jlong,
    seconds: jdouble,
    none_if_busy: jboolean,
) -> Result<jlong> {
    let (mutex, timeout) = (handles::get::<Mutex>(mutex)?, embed::duration("the timeout", seconds)?);
    Ok(calls::start(async move {
        match mutex.acquire_as(process::owner(owner), seconds.is_finite().then_some(timeout)).await {
            Err(error) if none_if_busy && error.is_busy() => Ok(Outcome::Nothing),
            result => result.map(Outcome::Guard),
        }
    }))
}

fn start_unlock(_: &mut Env, _: JObject, mutex: jlong, owner: jlong) -> Result<jlong> {
    Ok(guard::release(&embed::guard_of(&*handles::get(mutex)?, process::owner(owner))?))
}

fn guard_of(_: &mut Env, _: JObject, mutex: jlong, owner: jlong) -> Result<jlong> {
    Ok(handles::add(embed::guard_of(&*handles::get(mutex)?, process::owner(owner))?))
}

fn is_held_by(_: &mut Env, _: JObject, mutex: jlong, owner: jlong) -> Result<jboolean> {
    Ok(embed::guard_of(&*handles::get(mutex)?, process::owner(owner)).is_ok_and(|guard| guard.is_held()))
}

fn start_contenders(_: &mut Env, _: JObject, mutex: jlong) -> Result<jlong> {
    let mutex = handles::get::<Mutex>(mutex)?;
    Ok(calls::start(async move { mutex.contenders().await.map(Outcome::Contenders) }))
}

fn read_contenders<'local>(env: &mut Env<'local>, _: JClass, list: jlong) -> Result<JObjectArray<'local>> {
    let contenders = handles::get::<Vec<Contender>>(list)?;
    let class = env.find_class(jni_str!("zklock/Contender"))?;
    let array = env.new_object_array(contenders.len() as jint, &class, JObject::null())?;
    for (index, contender) in contenders.iter().enumerate() {
        env.with_local_frame(3, |env| {
            let identifier = JString::from_str(env, &contender.identifier)?;
            let node = JString::from_str(env, &contender.node)?;
            let since = contender.since.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as jlong;
            let signature = jni_sig!((JString, JString, jlong, jlong) -> zklock.Contender);
            let arguments = [(&identifier).into(), (&node).into(), since.into(), contender.token.into()];
            let element = env.call_static_method(&class, jni_str!("of"), signature, &arguments)?.l()?;
            array.set_element(env, index, element)
        })?;
    }
    Ok(array)
}
