package common;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/** What consumers do with a message: they sleep, and count how long that really took. */
public final class Work {
    record Reader(String group, String topic) {}

    record Meter(LongAdder messages, LongAdder nanos) {}

    static final Map<Reader, Meter> METERS = new ConcurrentHashMap<>();

    /** The parameters of a log-normal distribution with mean 1 and standard deviation 0.5. */
    private static final double MU = -0.1116, SIGMA = 0.4724;

    /** Shorter sleeps are inexact and take CPU, so they are saved up. */
    private static final long SHORTEST_SLEEP_NANOS = 4_000_000;

    /** So much oversleeping, at most, is taken off the messages that follow. */
    private static final long MOST_CREDIT_NANOS = 50_000_000;

    /** The sleep that a thread still owes. It is negative after oversleeping. */
    private static final ThreadLocal<Long> OWED_NANOS = ThreadLocal.withInitial(() -> 0L);

    private Work() {}

    /** Handles one message, in a random time with this mean. */
    public static void message(String group, String topic, double meanMillis) {
        double factor = Math.exp(MU + SIGMA * ThreadLocalRandom.current().nextGaussian());
        batch(group, topic, 1, meanMillis * factor);
    }

    /** Handles several messages, in this time for all of them. */
    public static void batch(String group, String topic, int messages, double millis) {
        long start = System.nanoTime();
        long owed = OWED_NANOS.get() + (long) (millis * 1e6);
        if (owed > SHORTEST_SLEEP_NANOS) {
            sleepUntil(start + owed);
        }
        long spent = System.nanoTime() - start;
        OWED_NANOS.set(Math.max(owed - spent, -MOST_CREDIT_NANOS));
        Meter meter = METERS.computeIfAbsent(
                new Reader(group, topic), reader -> new Meter(new LongAdder(), new LongAdder()));
        meter.messages().add(messages);
        meter.nanos().add(spent);
    }

    private static void sleepUntil(long nanoTime) {
        long left;
        while ((left = nanoTime - System.nanoTime()) > 0
                && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(left);
        }
    }
}
