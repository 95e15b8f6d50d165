import java.util.concurrent.Semaphore;

/** Producers hand batches of messages to consumers, which keep a window of one in eight. */
final class Pipeline implements Workload {
    private static final int WINDOW = 492000, QUEUED_BATCHES = 64, BATCH = 256, KEEP_EVERY = 8;
    private static final int BATCHES = 100000;

    private record Message(long[] body, long sequence) {
        long digest() {
            return sequence + Words.digest(body);
        }
    }

    /** A bounded queue between one producer and one consumer. */
    private record Channel(Message[][] ring, Semaphore vacant, Semaphore filled) {
        Channel(int capacity) {
            this(new Message[capacity][], new Semaphore(capacity), new Semaphore(0));
        }
    }

    private static void acquire(Worker w, Semaphore semaphore) {
        if (semaphore.tryAcquire()) return;
        w.sample();
        semaphore.acquireUninterruptibly();
        w.resume();
    }

    private static void produce(Worker w, Channel channel, long batches) {
        for (long sent = 0; sent < batches; sent++) {
            Message[] batch = new Message[BATCH];
            for (int i = 0; i < BATCH; i++) {
                long[] body = Words.create(4 + w.randomBelow(16), sent);
                batch[i] = new Message(body, sent * BATCH + i);
            }
            w.advance(2 * BATCH);
            acquire(w, channel.vacant);
            channel.ring[(int) (sent % channel.ring.length)] = batch;
            channel.filled.release();
        }
    }

    private static long consume(Worker w, Channel channel, long batches, int windowLength) {
        Message[] window = new Message[windowLength];
        long checksum = 0, kept = 0;
        for (long received = 0; received < batches; received++) {
            int slot = (int) (received % channel.ring.length);
            acquire(w, channel.filled);
            Message[] batch = channel.ring[slot];
            channel.ring[slot] = null;
            channel.vacant.release();
            for (int i = 0; i < BATCH; i++) {
                checksum = Worker.fold(checksum, batch[i].digest());
                if (i % KEEP_EVERY != 0) continue;
                int place = (int) (kept++ % windowLength);
                if (window[place] != null) checksum = Worker.fold(checksum, window[place].digest());
                window[place] = batch[i];
            }
            w.advance(2 * BATCH);
        }
        return checksum;
    }

    private static long runThread(Worker w, int index, Channel channel, Params share) {
        long batches = share.workCount(BATCHES);
        if (index % 2 != 0) return consume(w, channel, batches, share.liveCount(WINDOW));
        produce(w, channel, batches);
        return 0;
    }

    @Override
    public long run(Worker w, Params params) {
        int pairs = Math.max(1, params.threadCount(4) / 2);
        Params share = params.share(pairs);
        Channel[] channels = new Channel[pairs];
        for (int i = 0; i < pairs; i++) channels[i] = new Channel(share.liveCount(QUEUED_BATCHES));
        return w.fork(2 * pairs, (child, i) -> runThread(child, i, channels[i / 2], share));
    }
}
