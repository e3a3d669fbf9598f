//! What crosses between C and Rust: arguments in, results and errors out, and never a panic.

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::time::Duration;

use zklock::{Error, ErrorKind, Result, embed};

use super::code::zklock_code;

/// The one panic boundary.
pub fn catch<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(ErrorKind::Internal, format!("zklock panicked: {}", cause.unwrap_or("no message"))))
    })
}

/// Runs a call that can fail.
pub fn run(message: Option<&mut *mut c_char>, call: impl FnOnce() -> Result<()>) -> zklock_code {
    let error = catch(call).err();
    if let Some(message) = message {
        *message = error.as_ref().map_or(null_mut(), |error| c_string(&error.to_string()).into_raw());
    }
    error.map_or(zklock_code::ZKLOCK_OK, |error| error.kind().into())
}

/// Runs a call that has no code to return: it gives zero or false for NULL or a panic.
pub fn with<H, T: Default>(handle: Option<H>, call: impl FnOnce(H) -> T) -> T {
    catch(|| Ok(handle.map(call))).ok().flatten().unwrap_or_default()
}

/// Stores a new handle. `out` is checked first, so that no lock is taken that the caller could not get.
pub fn give<T>(name: &str, out: Option<&mut *mut T>, make: impl FnOnce() -> Result<Option<T>>) -> Result<()> {
    let out = required(name, out)?;
    *out = null_mut();
    if let Some(handle) = make()? {
        *out = Box::into_raw(Box::new(handle));
    }
    Ok(())
}

pub fn required<T>(name: &str, argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| invalid(name, "must not be NULL"))
}

pub fn invalid(name: &str, fault: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("`{name}` {fault}"))
}

/// # Safety
/// `pointer` is NULL, or a NUL-terminated string that stays as it is for `'a`.
pub unsafe fn bytes<'a>(name: &str, pointer: *const c_char) -> Result<&'a [u8]> {
    // SAFETY: it is not NULL, and the caller promises the rest.
    required(name, (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes()))
}

/// # Safety
/// As for [`bytes`].
pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise is the same.
    str::from_utf8(unsafe { bytes(name, pointer) }?).map_err(|_| invalid(name, "is not valid UTF-8"))
}

/// Node data is anyone's to choose, and a NUL in it would hide the rest.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

pub fn millis(name: &str, millis: i64) -> Result<Duration> {
    embed::duration(name, millis as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let mut message = null_mut();
        assert_eq!(run(Some(&mut message), || panic!("a\0bug")), zklock_code::ZKLOCK_INTERNAL);
        // SAFETY: `run` has just made it.
        assert_eq!(unsafe { CString::from_raw(message) }.to_str(), Ok("zklock panicked: a\u{FFFD}bug"));
        assert!(!with(Some(()), |()| -> bool { panic!("a bug") }));
    }
}
