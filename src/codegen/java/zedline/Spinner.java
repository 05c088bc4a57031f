package zedline;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Polls a socket for a moment before its thread sleeps, since waking takes longer than a nearby server needs to
 * answer. Each failed spin doubles the backoff, so a distant server costs little CPU.
 */
final class Spinner {
    /** For a longer wait, the wake-up latency no longer matters. */
    private static final long MAX_NANOS = 100_000;
    /** The most waits that go straight to sleep after a failed spin. */
    private static final int MAX_BACKOFF = 256;
    /** Half of the processors are left to other work. */
    private static final int MAX_SPINNING = Runtime.getRuntime().availableProcessors() / 2;

    private static final AtomicInteger SPINNING = new AtomicInteger();

    /** Looks at the socket without waiting. */
    interface Probe {
        boolean isReady() throws IOException;
    }

    private final long limitNanos;
    private final Probe probe;
    private int backoff;
    private int skips;

    Spinner(long limitNanos, Probe probe) {
        this.limitNanos = Math.min(limitNanos, MAX_NANOS);
        this.probe = probe;
    }

    /** Returns whether the socket became ready. It takes at most that long. */
    boolean spin(long nanos) throws IOException {
        if (skips > 0) {
            skips--;
            return false;
        }
        try {
            return SPINNING.incrementAndGet() <= MAX_SPINNING && poll(Deadline.after(Math.min(nanos, limitNanos)));
        } finally {
            SPINNING.decrementAndGet();
        }
    }

    private boolean poll(long deadline) throws IOException {
        while (Deadline.remaining(deadline) > 0 && !Thread.currentThread().isInterrupted()) {
            if (probe.isReady()) {
                backoff /= 2;
                return true;
            }
            // Yielding instead would let a local server that spins keep this processor.
            Thread.onSpinWait();
        }
        backoff = Math.min(2 * backoff + 1, MAX_BACKOFF);
        skips = backoff;
        return false;
    }
}
