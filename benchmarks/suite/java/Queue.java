import java.util.Arrays;

/** A first-in, first-out window of 1 KiB messages. */
final class Queue implements Workload {
    private static final int WINDOW = 201600, MESSAGE_WORDS = 128, MESSAGES = 5000000;

    @Override
    public long run(Worker w, Params params) {
        long[][] window = new long[params.liveCount(WINDOW)][];
        long messages = window.length + params.workCount(MESSAGES);
        long checksum = 0;
        for (long sequence = 0; sequence < messages; sequence++) {
            int slot = (int) (sequence % window.length);
            long[] oldest = window[slot];
            if (oldest != null) checksum = Worker.fold(checksum, Words.digest(oldest));
            long[] message = new long[MESSAGE_WORDS];
            Arrays.fill(message, sequence);
            window[slot] = message;
            w.advance(32);
        }
        return checksum;
    }
}
