//! Calls that are under way, and the two ways in which Java waits for one.

use std::sync::OnceLock;
use std::time::Duration;

use jni::Env;
use jni::objects::{JClass, JLongArray};
use jni::sys::{jint, jlong};
use zklock::embed::{KeptGuard, Pending, Wakeups};
use zklock::{Client, Contender, Guard};

use super::failure::{Result, Throw};
use super::handles;

const NOT_READY: jlong = -1;

/// What a call ends with. It gets a handle only as Java takes it, so a freed call leaves nothing behind.
pub(super) enum Outcome {
    Nothing,
    Answer(bool),
    Client(Client),
    Guard(Guard),
    Contenders(Vec<Contender>),
}

natives! { "zklock.Call":
    { static extern fn take_within(call: jlong, millis: jint) -> jlong }
}

natives! { "zklock.Wakeups":
    { static extern fn take(call: jlong) -> jlong }
    { static extern fn post(call: jlong) }
    { static extern fn await_posts() -> jlong[] }
}

pub(super) fn start(call: impl Future<Output = zklock::Result<Outcome>> + Send + 'static) -> jlong {
    handles::add(Pending::new(call))
}

/// Connecting opens it, so that a process that is out of descriptors fails there and not in a wait.
pub(super) fn wakeups() -> Result<&'static Wakeups> {
    static WAKEUPS: OnceLock<Wakeups> = OnceLock::new();
    if let Some(wakeups) = WAKEUPS.get() {
        return Ok(wakeups);
    }
    let opened = Wakeups::new()?;
    Ok(WAKEUPS.get_or_init(|| opened))
}

fn take_within(_: &mut Env, _: JClass, call: jlong, millis: jint) -> Result<jlong> {
    let slice = Duration::from_millis(millis.unsigned_abs().into());
    hand_over(handles::get::<Pending<Outcome>>(call)?.wait_for(slice))
}

fn take(_: &mut Env, _: JClass, call: jlong) -> Result<jlong> {
    hand_over(handles::get::<Pending<Outcome>>(call)?.take(&wakeups()?.waker(call.cast_unsigned())))
}

fn hand_over(result: Option<zklock::Result<Outcome>>) -> Result<jlong> {
    Ok(match result.transpose()? {
        None => NOT_READY,
        Some(Outcome::Nothing) => handles::NONE,
        Some(Outcome::Answer(answer)) => answer.into(),
        Some(Outcome::Client(client)) => handles::add(client),
        Some(Outcome::Guard(guard)) => handles::add(KeptGuard::from(guard)),
        Some(Outcome::Contenders(contenders)) => handles::add(contenders),
    })
}

fn post(_: &mut Env, _: JClass, call: jlong) -> Result<()> {
    wakeups()?.post(call.cast_unsigned());
    Ok(())
}

fn await_posts<'local>(env: &mut Env<'local>, _: JClass) -> Result<JLongArray<'local>> {
    let calls: Vec<jlong> = wakeups()?.wait(None).into_iter().map(u64::cast_signed).collect();
    let array = JLongArray::new(env, calls.len())?;
    array.set_region(env, 0, &calls)?;
    Ok(array)
}
