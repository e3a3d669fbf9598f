use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use zklock::{ErrorKind, Owner, embed};

use crate::{PATIENCE, assert_fails, connect, fresh_path, wait_for_queue, wait_until};

#[test]
fn grants_follow_arrival_across_threads_and_clients() {
    let path = fresh_path();
    let mutexes = [connect(), connect(), connect()].map(|client| client.mutex(&path).unwrap());
    let holder = mutexes[0].acquire().unwrap();
    let (granted, order) = mpsc::channel();
    thread::scope(|scope| {
        for (position, client) in [0, 0, 1, 0, 2, 2, 1, 2, 1, 1, 0, 2].into_iter().enumerate() {
            let (mutex, granted) = (&mutexes[client], granted.clone());
            scope.spawn(move || {
                let guard = mutex.acquire().unwrap();
                granted.send((position, guard.token())).unwrap();
                guard.release().unwrap();
            });
            wait_for_queue(mutex, position + 2);
        }
        holder.release().unwrap();
    });
    let (positions, tokens): (Vec<_>, Vec<_>) = order.try_iter().unzip();
    assert_eq!(positions, (0..12).collect::<Vec<_>>());
    assert!(tokens.is_sorted_by(|a, b| a < b));
}

#[test]
fn many_threads_on_many_paths_hold_one_at_a_time_with_rising_tokens() {
    let clients = [connect(), connect()];
    let locks: Vec<_> = (0..6).map(|_| (fresh_path(), std::sync::Mutex::new(0))).collect();
    thread::scope(|scope| {
        for index in 0..48 {
            let (path, last_token) = &locks[index % 6];
            let mutex = clients[index / 24].mutex(path).unwrap();
            scope.spawn(move || {
                for _ in 0..40 {
                    let guard = mutex.acquire().unwrap();
                    let mut last = last_token.try_lock().expect("two holders");
                    assert!(std::mem::replace(&mut *last, guard.token()) < guard.token());
                    thread::yield_now();
                    drop(last);
                    guard.release().unwrap();
                }
            });
        }
    });
    assert!(locks.iter().all(|(path, _)| clients[0].locks(path).unwrap().is_empty()));
}

#[test]
fn of_a_thousand_callers_with_a_limit_of_twenty_nineteen_wait() {
    let path = fresh_path();
    let mutexes = [(); 4].map(|()| connect().mutex(&path).unwrap().with_max_contenders(20).unwrap());
    let holder = mutexes[0].acquire().unwrap();
    let (start, granted, refused) = (Barrier::new(1000), AtomicUsize::new(0), AtomicUsize::new(0));
    thread::scope(|scope| {
        for mutex in mutexes.iter().cycle().take(1000) {
            scope.spawn(|| {
                start.wait();
                match mutex.acquire() {
                    Ok(guard) => guard.release().map(|()| granted.fetch_add(1, SeqCst)).unwrap(),
                    refusal => {
                        assert_fails(refusal, ErrorKind::QueueFull, &path);
                        refused.fetch_add(1, SeqCst)
                    }
                };
            });
        }
        wait_until("981 are refused", || refused.load(SeqCst) >= 981);
        wait_for_queue(&mutexes[0], 20);
        assert_eq!(granted.load(SeqCst), 0);
        holder.release().unwrap();
    });
    assert_eq!((granted.into_inner(), refused.into_inner()), (19, 981));
}

#[test]
fn timeouts_and_tries_leave_no_node() {
    let path = fresh_path();
    let (ours, theirs) = (connect().mutex(&path).unwrap(), connect().mutex(&path).unwrap());
    let holder = theirs.try_acquire().unwrap().expect("the lock is free");
    assert!(ours.try_acquire().unwrap().is_none());
    assert_fails(ours.acquire_timeout(Duration::from_millis(300)), ErrorKind::Timeout, &path);
    wait_for_queue(&ours, 1);
    holder.release().unwrap();
    assert_eq!(ours.contenders().unwrap(), []);
    assert!(ours.try_acquire().unwrap().is_some());
}

#[test]
fn a_cancel_at_any_moment_leaves_no_node() {
    let mutex = connect().mutex(&fresh_path()).unwrap();
    for micros in (0..3000).step_by(20) {
        let pending = embed::acquire(mutex.as_ref(), Owner::unique(), None);
        thread::sleep(Duration::from_micros(micros));
        pending.cancel();
        assert_fails(pending.wait(), ErrorKind::Cancelled, "cancelled");
    }
    mutex.acquire_timeout(PATIENCE).unwrap().release().unwrap();
    assert_eq!(mutex.contenders().unwrap(), []);
}

#[test]
fn a_grant_belongs_to_the_pending_acquire_until_it_is_taken() {
    let mutex = connect().mutex(&fresh_path()).unwrap();
    let (holder, wakeups) = (mutex.acquire().unwrap(), embed::Wakeups::new().unwrap());
    let pending = embed::acquire(mutex.as_ref(), Owner::unique(), None);
    assert!(pending.take(&wakeups.waker(7)).is_none());
    holder.release().unwrap();
    assert_eq!(wakeups.wait(Some(PATIENCE)), [7]);
    assert_eq!(mutex.contenders().unwrap().len(), 1);
    pending.cancel();
    assert_fails(pending.take(Waker::noop()).unwrap(), ErrorKind::Cancelled, "cancelled");
    wait_for_queue(&mutex, 0);
}

#[test]
fn a_nested_lock_is_a_different_lock() {
    let (client, path) = (connect(), fresh_path());
    let inner = client.mutex(&format!("{path}/1234567890")).unwrap().acquire().unwrap();
    let outer = connect().mutex(&path).unwrap();
    let guard = outer.try_acquire().unwrap().expect("the nested lock is no contender");
    assert_eq!(outer.contenders().unwrap().len(), 1);
    guard.release().unwrap();
    assert!(inner.is_held());
}

#[test]
fn close_loses_guards_wakes_waiters_and_frees_the_lock() {
    let (client, path) = (connect(), fresh_path());
    let (mutex, other) = (client.mutex(&path).unwrap(), connect().mutex(&path).unwrap());
    let guard = mutex.acquire().unwrap();
    let waiter = embed::acquire(mutex.as_ref(), Owner::unique(), None);
    wait_for_queue(&other, 2);
    client.close();
    client.close();
    assert!(!guard.is_held());
    assert_fails(waiter.wait(), ErrorKind::Closed, &path);
    assert_fails(guard.release(), ErrorKind::LockLost, "closed");
    assert_fails(mutex.acquire(), ErrorKind::Closed, &path);
    assert_fails(mutex.contenders(), ErrorKind::Closed, &path);
    assert!(other.try_acquire().unwrap().is_some());
}

#[test]
fn a_guard_outlives_its_client_and_releases_when_dropped() {
    let path = fresh_path();
    let (guard, other) =
        (connect().mutex(&path).unwrap().acquire().unwrap(), connect().mutex(&path).unwrap());
    assert_fails(other.acquire_timeout(Duration::from_millis(200)), ErrorKind::Timeout, &path);
    assert!(guard.is_held());
    drop(guard);
    wait_for_queue(&other, 0);
}
