use std::sync::mpsc;
use std::thread;

use zklock::{ErrorKind, Owner, embed};

use crate::{PATIENCE, assert_fails, connect, fresh_path};

#[test]
fn two_mutexes_on_one_path_are_one_lock_and_each_acquire_needs_its_release() {
    let (client, path) = (connect(), fresh_path());
    let (first, second) = (client.mutex(&path).unwrap(), client.mutex(&format!("{path}/")).unwrap());
    let outer = first.acquire().unwrap();
    let inner = second.clone().with_max_contenders(1).unwrap().acquire().unwrap();
    assert_eq!(inner.token(), outer.token());
    outer.release().unwrap();
    assert!(inner.is_held());
    assert_eq!(first.contenders().unwrap().len(), 1);
    inner.release().unwrap();
    assert_eq!(first.contenders().unwrap(), []);
}

#[test]
fn another_thread_or_client_neither_enters_nor_releases() {
    let path = fresh_path();
    let mutex = connect().mutex(&path).unwrap();
    let guard = mutex.acquire().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            assert!(mutex.try_acquire().unwrap().is_none());
            assert_fails(
                embed::guard_of(mutex.as_ref(), Owner::current_thread()),
                ErrorKind::NotOwner,
                &path,
            );
        });
    });
    mutex.acquire().unwrap().release().unwrap();
    assert!(connect().mutex(&path).unwrap().try_acquire().unwrap().is_none());
    assert!(guard.is_held());
}

#[test]
fn releasing_one_guard_twice_counts_once() {
    let mutex = connect().mutex(&fresh_path()).unwrap();
    let outer = mutex.acquire().unwrap();
    let inner = embed::reenter(mutex.as_ref(), Owner::current_thread()).unwrap().unwrap();
    assert_eq!(embed::guard_of(mutex.as_ref(), Owner::current_thread()).unwrap(), inner);
    for _ in 0..2 {
        embed::release(&inner).wait().unwrap();
    }
    assert!(!inner.is_held() && outer.is_held());
    assert_eq!(mutex.contenders().unwrap().len(), 1);
}

#[test]
fn a_lost_lock_refuses_reentry_and_every_release_reports_it() {
    let path = fresh_path();
    let mutex = connect().mutex(&path).unwrap();
    let (outer, inner) = (mutex.acquire().unwrap(), mutex.acquire().unwrap());
    let (called, calls) = mpsc::channel();
    let report = move || called.send(thread::current().name().map(String::from)).unwrap();
    outer.on_lost(report.clone());
    assert!(mutex.evict(&mutex.contenders().unwrap()[0]).unwrap());
    assert_ne!(calls.recv_timeout(PATIENCE).unwrap().as_deref(), Some("zklock-io"));
    inner.on_lost(report);
    assert_eq!(calls.try_recv().unwrap().as_deref(), thread::current().name());

    assert!(!outer.is_held() && !inner.is_held());
    assert_fails(mutex.acquire(), ErrorKind::LockLost, &path);
    assert_fails(inner.release(), ErrorKind::LockLost, "deleted");
    assert_fails(outer.release(), ErrorKind::LockLost, "deleted");
    assert!(mutex.acquire().unwrap().is_held());
}
