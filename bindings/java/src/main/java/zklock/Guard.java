package zklock;

import java.lang.ref.Cleaner;
import java.util.Objects;

/**
 * One acquire of a {@link ZkMutex}, for try-with-resources.
 *
 * <p>Any thread may read a guard, but only the one that acquired may release it: that thread re-enters the
 * lock, so it could get in beside another that had been handed the guard. Neither garbage collection nor the
 * thread's end releases anything.
 */
public final class Guard implements AutoCloseable {
    private final long handle;
    private final Cleaner.Cleanable freeHandle;
    private final String path;
    private final long token;
    private final long owner = Threads.owner();

    // A release frees the handle at once, as a busy lock would outrun the collector. These answer after it.
    private volatile boolean released;
    private volatile boolean wasLost;
    private volatile boolean wasRevokeRequested;

    Guard(long handle, String path) {
        this.handle = handle;
        this.freeHandle = Handles.freeWith(this, handle);
        this.path = path;
        this.token = token(handle);
    }

    /**
     * The fencing token. Have the resource refuse a smaller one than it has seen, and a holder that was paused
     * can do no harm.
     *
     * @return a number larger than that of every earlier grant on this path
     */
    public long token() {
        return token;
    }

    /**
     * Whether the lock is still held. It sends nothing, and never turns true again.
     *
     * @return false after the release, and before anyone else can be granted the lock
     */
    public boolean isHeld() {
        return isHeld(handle);
    }

    /**
     * Whether someone has asked for the lock back, as Curator's {@code Revoker} does.
     *
     * @return true from the request on; the request releases nothing
     */
    public boolean isRevokeRequested() {
        return isRevokeRequested(handle) || wasRevokeRequested;
    }

    /**
     * Runs a callback once if the lock is lost. A release is no loss.
     *
     * @param callback runs on a daemon thread, or here and now if the lock is lost already
     */
    public void onLost(Runnable callback) {
        Objects.requireNonNull(callback, "callback");
        long signal = startLost(handle);
        follow(signal, wasLost, callback);
    }

    /**
     * Runs a callback once if someone asks for the lock back while it is held.
     *
     * @param callback runs on a daemon thread, or here and now if the request has come already
     */
    public void onRevoke(Runnable callback) {
        Objects.requireNonNull(callback, "callback");
        long signal = startRevokeRequested(handle);
        follow(signal, wasRevokeRequested, callback);
    }

    private static void follow(long signal, boolean firedBeforeRelease, Runnable callback) {
        if (signal != Handles.NONE) {
            Wakeups.onSignal(signal, callback);
        } else if (firedBeforeRelease) {
            callback.run();
        }
    }

    /**
     * Releases this acquire; a second call does nothing. The thread's last release waits until the node is
     * gone, 2 s at most and through any interrupt.
     *
     * @throws ZkLockException {@code LOCK_LOST} if the lock was lost; the release still counts
     * @throws IllegalMonitorStateException if another thread acquired it
     */
    public void release() {
        if (released) {
            return;
        }
        if (owner != Threads.owner()) {
            throw ZkLockException.of(ErrorKind.NOT_OWNER.code(), "another thread acquired this guard of " + path);
        }
        long call = startRelease(handle);
        released = true;
        try {
            Call.await(call);
        } catch (ZkLockException error) {
            wasLost = error.kind() == ErrorKind.LOCK_LOST;
            throw error;
        } finally {
            wasRevokeRequested = isRevokeRequested(handle);
            freeHandle.clean();
        }
    }

    /** The same as {@link #release}. An exception in flight wins over {@code LOCK_LOST}, which it suppresses. */
    @Override
    public void close() {
        release();
    }

    /** The path, the token and whether the lock is held. */
    @Override
    public String toString() {
        return "Guard[path=" + path + ", token=" + token + ", held=" + isHeld() + "]";
    }

    private native long token(long guard);

    private native long startRelease(long guard);

    // These answer false or NONE for a handle that another thread's release has freed.

    private native boolean isHeld(long guard);

    private native boolean isRevokeRequested(long guard);

    private native long startLost(long guard);

    private native long startRevokeRequested(long guard);
}
