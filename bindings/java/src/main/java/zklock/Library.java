package zklock;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads libzklock.so. Every other object comes from a client, so connecting is the one place that asks. */
final class Library {
    private static final String PROPERTY = "zklock.library";

    private static volatile boolean loaded;

    private Library() {}

    /** A failure is thrown with its cause each time, which a static initializer would do only once. */
    static void load() {
        if (!loaded) {
            loadOnce();
        }
    }

    private static synchronized void loadOnce() {
        if (loaded) {
            return;
        }
        String file = System.getProperty(PROPERTY, "");
        try {
            if (file.isEmpty()) {
                loadFromJar();
            } else {
                System.load(Path.of(file).toAbsolutePath().toString());
            }
        } catch (IOException | UnsatisfiedLinkError cause) {
            var error = new UnsatisfiedLinkError("cannot load zklock's native library (" + cause + "); set -D"
                    + PROPERTY + " to the path of a libzklock.so built for this machine");
            error.initCause(cause);
            throw error;
        }
        freeHeldLocksAtExit();
        loaded = true;
    }

    private static void loadFromJar() throws IOException {
        String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        try (InputStream packed = Library.class.getResourceAsStream(platform + "/libzklock.so")) {
            if (packed == null) {
                throw new IOException("the jar has none for " + platform);
            }
            // Only this user can write the copy, and each class loader gets its own, as the JVM requires.
            Path copy = Files.createTempFile("libzklock", ".so");
            try {
                try (OutputStream unpacked = Files.newOutputStream(copy)) {
                    packed.transferTo(unpacked);
                }
                System.load(copy.toAbsolutePath().toString());
            } finally {
                Files.delete(copy);
            }
        }
    }

    /** A shutdown hook would not do: it runs beside the user's hooks, which may still need their locks. */
    private static native void freeHeldLocksAtExit();
}
