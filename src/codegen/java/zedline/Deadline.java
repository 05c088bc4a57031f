package zedline;

import java.time.Duration;

/** Timeouts in nanoseconds, and deadlines on the clock of {@link System#nanoTime}. */
final class Deadline {
    /** A timeout of over seventy years. A few of these can be added without overflow. */
    static final long FOREVER = Long.MAX_VALUE / 4;

    private Deadline() {}

    static long nanos(Duration timeout) {
        if (timeout.isNegative()) {
            throw new IllegalArgumentException("a timeout cannot be negative: " + timeout);
        }
        return timeout.compareTo(Duration.ofNanos(FOREVER)) < 0 ? timeout.toNanos() : FOREVER;
    }

    static long after(long nanos) {
        return System.nanoTime() + Math.min(nanos, FOREVER);
    }

    /** Zero once the deadline has passed. */
    static long remaining(long deadline) {
        return Math.max(deadline - System.nanoTime(), 0);
    }
}
