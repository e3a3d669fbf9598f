package zklock;

import java.util.concurrent.locks.LockSupport;

/**
 * Waits for a native call that is under way, and frees its handle. Freeing a call whose result has not been
 * taken cancels it, and releases a grant that has just come.
 *
 * <p>A result is a handle, or {@link #TRUE} or {@link Handles#NONE} for an answer.
 */
final class Call {
    static final long NOT_READY = -1;
    static final long TRUE = 1;

    /**
     * Most calls end within this time, and a platform thread that waits natively is woken with no thread in
     * between. It cannot see an interrupt there, so it does the rest of a longer wait in Java. A virtual
     * thread does all of it there, since native code would pin its carrier.
     */
    private static final int NATIVE_WAIT_MILLIS = 20;

    private Call() {}

    /** An interrupt is kept for the caller, and the call goes on. */
    static long await(long call) {
        return await(call, false);
    }

    static long awaitInterruptibly(long call, String what) throws InterruptedException {
        long result = await(call, true);
        if (result == NOT_READY) {
            Thread.interrupted();
            throw new InterruptedException(interruptedMessage(what));
        }
        return result;
    }

    /** For a method that declares no {@link InterruptedException}: the interrupt status stays set. */
    static long awaitOrCancel(long call, String what) {
        long result = await(call, true);
        if (result == NOT_READY) {
            throw new ZkLockException(ErrorKind.CANCELLED, interruptedMessage(what));
        }
        return result;
    }

    static String interruptedMessage(String what) {
        return "interrupted while waiting for ".concat(what);
    }

    private static long await(long call, boolean interruptible) {
        try {
            long result = takeWithin(call, Threads.isVirtual() ? 0 : NATIVE_WAIT_MILLIS);
            return result == NOT_READY ? park(call, interruptible) : result;
        } finally {
            Handles.free(call);
        }
    }

    private static long park(long call, boolean interruptible) {
        Thread thread = Thread.currentThread();
        boolean interrupted = false;
        try {
            while (true) {
                interrupted |= Thread.interrupted();
                if (interrupted && interruptible) {
                    return NOT_READY;
                }
                Wakeups.expect(call, () -> LockSupport.unpark(thread));
                long result = Wakeups.take(call);
                if (result != NOT_READY) {
                    return result;
                }
                // A stale wake-up can use up the expectation, and a lock inside the JDK the permit.
                if (Wakeups.isExpected(call)) {
                    LockSupport.park();
                }
            }
        } finally {
            Wakeups.forget(call);
            if (interrupted) {
                thread.interrupt();
            }
        }
    }

    static native long takeWithin(long call, int millis);
}
