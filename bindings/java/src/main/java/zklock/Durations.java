package zklock;

import java.time.Duration;

/** Time spans cross to native code as seconds, in which no {@link Duration} overflows. */
final class Durations {
    static final double FOREVER = Double.POSITIVE_INFINITY;

    private Durations() {}

    static double seconds(Duration duration) {
        return duration.getSeconds() + duration.getNano() / 1e9;
    }
}
