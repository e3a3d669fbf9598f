//! The native methods of the Java package in `bindings/java`, a file for each of its classes.
//!
//! Java knows every object by a [handle](handles), and waits for a [call](calls) in its own way.

/// Exports functions of the calling module as the native methods of a Java class, checking their types.
macro_rules! natives {
    ($class:literal: $({ $($signature:tt)+ })+) => {
        $(const _: jni::NativeMethod = jni::native_method! {
            java_type = $class,
            error_policy = Throw,
            $($signature)+
        };)+
    };
}

mod calls;
mod client;
mod failure;
mod guard;
mod handles;
mod mutex;
mod process;
