import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** One thread of a workload: its random numbers and its stall meter. */
final class Worker {
    private static final int STEPS_PER_SAMPLE = 4096;

    interface Task {
        long run(Worker w, int index);
    }

    private record Outcome(long checksum, Stalls stalls) {}

    final Stalls stalls = new Stalls();
    private long randomState;
    private long stepsUntilSample = STEPS_PER_SAMPLE;
    private long sampledAt = System.nanoTime();
    // A collector may move two workers together; they must not share a cache line.
    private long pad0, pad1, pad2, pad3, pad4, pad5, pad6, pad7;

    Worker(long seed) {
        randomState = scramble(seed);
    }

    /** SplitMix64's finalizer, a bijection. */
    static long scramble(long bits) {
        bits = (bits ^ bits >>> 30) * 0xbf58476d1ce4e5b9L;
        bits = (bits ^ bits >>> 27) * 0x94d049bb133111ebL;
        return bits ^ bits >>> 31;
    }

    /** Adds a value to a checksum that depends on order. */
    static long fold(long checksum, long value) {
        return checksum * 31 + value;
    }

    long randomBits() {
        return scramble(randomState += 0x9e3779b97f4a7c15L);
    }

    int randomBelow(int bound) {
        return (int) ((randomBits() >>> 32) * bound >>> 32);
    }

    <T> T pick(T[] table) {
        return table[randomBelow(table.length)];
    }

    /** Reports progress, a step being about one object touched. */
    void advance(int steps) {
        stepsUntilSample -= steps;
        if (stepsUntilSample <= 0) sample();
    }

    void sample() {
        long now = System.nanoTime();
        stalls.record(now - sampledAt);
        sampledAt = now;
        stepsUntilSample = STEPS_PER_SAMPLE;
    }

    /** Follows a wait for another thread. The wait is the program's own, so it is no stall. */
    void resume() {
        sampledAt = System.nanoTime();
    }

    /** Runs {@code task} on {@code count} new threads and combines their checksums. */
    long fork(int count, Task task) {
        sample();
        List<FutureTask<Outcome>> children = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            FutureTask<Outcome> child = new FutureTask<>(child(task, i));
            children.add(child);
            Thread.ofPlatform().daemon().start(child);
        }
        long checksum = 0;
        try {
            for (FutureTask<Outcome> child : children) {
                checksum = fold(checksum, child.get().checksum());
                stalls.merge(child.get().stalls());
            }
        } catch (InterruptedException | ExecutionException e) {
            throw new IllegalStateException(e);
        }
        resume();
        return checksum;
    }

    private static Callable<Outcome> child(Task task, int index) {
        return () -> {
            Worker w = new Worker(index + 1);
            long checksum = task.run(w, index);
            w.sample();
            return new Outcome(checksum, w.stalls);
        };
    }
}
