package zklock;

import java.lang.ref.Cleaner;

/**
 * Native objects are known by numbers that are never reused, so a stale one is an error and not a crash.
 *
 * <p>A class that owns a handle passes it to native <em>instance</em> methods: JNI keeps their receiver
 * reachable, so the handle is not freed under the call.
 */
final class Handles {
    /** In place of a handle: there is no such object. */
    static final long NONE = 0;

    private static final Cleaner CLEANER = Cleaner.create();

    private Handles() {}

    /** Frees the handle when {@code holder} is collected. That releases no lock. */
    static Cleaner.Cleanable freeWith(Object holder, long handle) {
        return CLEANER.register(holder, () -> free(handle));
    }

    static native void free(long handle);
}
