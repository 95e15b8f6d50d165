/** Garbage that dies at once, beside a large tree that never changes. */
final class Churn implements Workload {
    private static final int NODES = 1 << 23, LISTS = 16000000;

    private record Cell(Cell next, long value) {}

    private static long runThread(Worker w, int index, Params share) {
        long checksum = index;
        for (long left = share.workCount(LISTS); left > 0; left--) {
            int length = 16 + (int) (left % 16);
            Cell list = null;
            for (int i = 0; i < length; i++) list = new Cell(list, left + i);
            long sum = 0;
            for (; list != null; list = list.next) sum += list.value;
            checksum = Worker.fold(checksum, sum);
            w.advance(length);
        }
        return checksum;
    }

    @Override
    public long run(Worker w, Params params) {
        int nodes = params.liveCount(NODES), threads = params.threadCount(1);
        Tree longLived = Tree.build(w, nodes);
        Params share = params.share(threads);
        long checksum = w.fork(threads, (child, index) -> runThread(child, index, share));
        return Worker.fold(checksum, longLived.count(w, nodes));
    }
}
