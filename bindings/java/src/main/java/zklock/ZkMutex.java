package zklock;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/**
 * A fair, reentrant lock on one ZooKeeper path, which any number of threads may share.
 *
 * <p>Prefer {@link #acquire(Duration)} and its {@link Guard}, which has the fencing token and tells of a loss.
 * The {@link Lock} methods take the same lock, and the two styles mix.
 *
 * <p>The owner is the thread, platform or virtual. It re-enters without a request, also through another mutex
 * of the same client and path, and releases as often as it acquired. Grants follow the order of arrival at the
 * server, across processes and languages. A wait that ends without the lock leaves nothing in the queue.
 *
 * <p>Any way to acquire may throw {@link ZkLockException}: {@code UNAVAILABLE} if the server cannot be reached
 * in the time or the retries given, {@code LOCK_LOST} on re-entry into a lost lock, {@code CLOSED},
 * {@code DENIED} or {@code INCOMPATIBLE_PEER}.
 */
public final class ZkMutex implements Lock {
    private final long handle;
    private final String path;

    ZkMutex(long handle) {
        this.handle = handle;
        Handles.freeWith(this, handle);
        this.path = path(handle);
    }

    /**
     * The same lock with another identifier. The default is the host, process id and program name.
     *
     * @param identifier what {@link #contenders} shows for its nodes, up to 4 KiB
     * @return a new mutex; this one is unchanged
     */
    public ZkMutex withIdentifier(String identifier) {
        return new ZkMutex(withIdentifier(handle, Objects.requireNonNull(identifier, "identifier")));
    }

    /**
     * The same lock with a bounded queue. A try that finds it full answers no, and any other acquire throws
     * {@code QUEUE_FULL}. Re-entry is not limited.
     *
     * @param limit how many may hold or wait, at least 1
     * @return a new mutex; this one is unchanged
     */
    public ZkMutex withMaxContenders(int limit) {
        return new ZkMutex(withMaxContenders(handle, limit));
    }

    /**
     * The lock's path.
     *
     * @return the path in the form {@code /a/b}
     */
    public String path() {
        return path;
    }

    /**
     * Waits for the lock, through outages until the retries are spent.
     *
     * @return the guard to close
     * @throws InterruptedException if the thread is interrupted on entry or while it waits
     */
    public Guard acquire() throws InterruptedException {
        return new Guard(enterInterruptibly(Durations.FOREVER, false), path);
    }

    /**
     * Waits a limited time for the lock. The first look at the queue may take up to 2 s whatever the timeout.
     *
     * @param timeout covers connecting, retries and waiting; not negative
     * @return the guard to close
     * @throws InterruptedException if the thread is interrupted on entry or while it waits
     * @throws ZkLockException {@code TIMEOUT} if somebody is still ahead
     */
    public Guard acquire(Duration timeout) throws InterruptedException {
        return new Guard(enterInterruptibly(Durations.seconds(timeout), false), path);
    }

    /**
     * Takes the lock if nobody is ahead. It waits only for the server's answer, and keeps an interrupt.
     *
     * @return the guard to close, or null, which try-with-resources accepts
     */
    public Guard tryAcquire() {
        long guard = enter(0, true);
        return guard == Handles.NONE ? null : new Guard(guard, path);
    }

    /** Waits for the lock. An interrupt costs the thread neither its place nor its interrupt status. */
    @Override
    public void lock() {
        discard(enter(Durations.FOREVER, false));
    }

    /** As {@link #acquire()}, to be released by {@link #unlock}. */
    @Override
    public void lockInterruptibly() throws InterruptedException {
        discard(enterInterruptibly(Durations.FOREVER, false));
    }

    /** As {@link #tryAcquire}, to be released by {@link #unlock}. It never passes a waiter. */
    @Override
    public boolean tryLock() {
        return discard(enter(0, true));
    }

    /** As {@link #acquire(Duration)}, but answers false if the lock stays taken. A negative time counts as 0. */
    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
        return discard(enterInterruptibly(Math.max(0, unit.toNanos(time)) / 1e9, true));
    }

    /**
     * Releases this thread's latest acquire, as {@link Guard#release} does.
     *
     * @throws IllegalMonitorStateException if this thread has nothing to release
     * @throws ZkLockException {@code LOCK_LOST} if the lock was lost; the release still counts
     */
    @Override
    public void unlock() {
        Call.await(startUnlock(handle, Threads.owner()));
    }

    /**
     * Conditions are not supported.
     *
     * @throws UnsupportedOperationException always
     */
    @Override
    public Condition newCondition() {
        throw new UnsupportedOperationException("a distributed lock has no conditions");
    }

    /**
     * The guard of this thread's latest acquire, which gives the token and the loss signal after {@link #lock}.
     *
     * @return a guard that is held or lost; closing it is the same as one {@link #unlock}
     * @throws IllegalMonitorStateException if this thread has nothing to release
     */
    public Guard guard() {
        return new Guard(guardOf(handle, Threads.owner()), path);
    }

    /**
     * Whether this thread holds the lock. It sends nothing.
     *
     * @return false also after a loss, when the thread still has to release
     */
    public boolean isHeldByCurrentThread() {
        return isHeldBy(handle, Threads.owner());
    }

    /**
     * Reads the queue.
     *
     * @return the holder and then the waiters, of every library
     * @throws ZkLockException {@code CANCELLED} on an interrupt, and as an acquire does
     */
    public List<Contender> contenders() {
        long contenders = Call.awaitOrCancel(startContenders(handle), path);
        try {
            return List.of(readContenders(contenders));
        } finally {
            Handles.free(contenders);
        }
    }

    /** The path. */
    @Override
    public String toString() {
        return "ZkMutex[path=" + path + "]";
    }

    private long enter(double seconds, boolean noneIfBusy) {
        long owner = Threads.owner();
        long guard = reenter(handle, owner, seconds);
        return guard != Handles.NONE ? guard : Call.await(startAcquire(handle, owner, seconds, noneIfBusy));
    }

    private long enterInterruptibly(double seconds, boolean noneIfBusy) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException(Call.interruptedMessage(path));
        }
        long owner = Threads.owner();
        long guard = reenter(handle, owner, seconds);
        return guard != Handles.NONE
                ? guard
                : Call.awaitInterruptibly(startAcquire(handle, owner, seconds, noneIfBusy), path);
    }

    /** Whether there was a guard. The lock stays held without it, and {@link #unlock} finds it by its owner. */
    private static boolean discard(long guard) {
        Handles.free(guard);
        return guard != Handles.NONE;
    }

    private native String path(long mutex);

    private native long withIdentifier(long mutex, String identifier);

    private native long withMaxContenders(long mutex, int limit);

    private native long reenter(long mutex, long owner, double seconds);

    private native long startAcquire(long mutex, long owner, double seconds, boolean noneIfBusy);

    private native long startUnlock(long mutex, long owner);

    private native long guardOf(long mutex, long owner);

    private native boolean isHeldBy(long mutex, long owner);

    private native long startContenders(long mutex);

    private static native Contender[] readContenders(long contenders);
}
