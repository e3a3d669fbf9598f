package zklock;

import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Carries wake-ups from native code, whose threads never call into the JVM, to parked threads and callbacks.
 *
 * <p>One daemon thread fetches them, and only while somebody waits: a thread in native code delays the JVM's
 * exit by 300 ms, and one that never ends keeps its class loader alive.
 */
final class Wakeups {
    private static final Map<Long, Runnable> EXPECTED = new ConcurrentHashMap<>();
    private static final Executor DISPATCHER = dispatcher();
    /** Unbounded, so that a slow callback delays no other. */
    private static final Executor CALLBACKS = Executors.newCachedThreadPool(daemons("zklock-callback"));

    private Wakeups() {}

    /** Runs {@code wake} once, on the dispatcher, when the call is next worth asking. */
    static void expect(long call, Runnable wake) {
        EXPECTED.put(call, wake);
        DISPATCHER.execute(Wakeups::dispatch);
    }

    static boolean isExpected(long call) {
        return EXPECTED.containsKey(call);
    }

    static void forget(long call) {
        if (EXPECTED.remove(call) != null && EXPECTED.isEmpty()) {
            post(Handles.NONE);
        }
    }

    /** Runs the callback if the signal's answer is true: here if that is known already, else on a helper. */
    static void onSignal(long signal, Runnable callback) {
        long answer = Call.takeWithin(signal, 0);
        if (answer == Call.NOT_READY) {
            // From here on only the dispatcher asks, so the answer is taken once.
            expect(signal, () -> follow(signal, callback));
            post(signal);
        } else {
            finish(signal, answer, Runnable::run, callback);
        }
    }

    private static void follow(long signal, Runnable callback) {
        long answer = take(signal);
        if (answer == Call.NOT_READY) {
            expect(signal, () -> follow(signal, callback));
        } else {
            finish(signal, answer, CALLBACKS, callback);
        }
    }

    private static void finish(long signal, long answer, Executor executor, Runnable callback) {
        Handles.free(signal);
        if (answer == Call.TRUE) {
            executor.execute(callback);
        }
    }

    private static void dispatch() {
        while (!EXPECTED.isEmpty()) {
            for (long call : awaitPosts()) {
                Runnable wake = EXPECTED.remove(call);
                try {
                    if (wake != null) {
                        wake.run();
                    }
                } catch (OutOfMemoryError noThreadForCallback) {
                    // The other wake-ups must still arrive, or their threads would wait for ever.
                    Thread thread = Thread.currentThread();
                    thread.getUncaughtExceptionHandler().uncaughtException(thread, noThreadForCallback);
                }
            }
        }
    }

    /** One run that has yet to start sees every wait so far, so further ones are dropped. */
    private static Executor dispatcher() {
        var executor = new ThreadPoolExecutor(1, 1, 1, TimeUnit.MINUTES, new ArrayBlockingQueue<>(1),
                daemons("zklock-wakeups"), new ThreadPoolExecutor.DiscardPolicy());
        executor.allowCoreThreadTimeOut(true);
        return executor;
    }

    private static ThreadFactory daemons(String name) {
        return work -> {
            var thread = new Thread(null, work, name, 0, false);
            thread.setDaemon(true);
            return thread;
        };
    }

    /** The call's result. If that is {@link Call#NOT_READY}, the call is posted when it is worth asking again. */
    static native long take(long call);

    private static native void post(long call);

    private static native long[] awaitPosts();
}
