/** Short-lived binary trees of every depth beside a long-lived one. */
final class Trees implements Workload {
    private static final int NODES = 1 << 21, DEPTHS = 17, NODES_PER_DEPTH = 16 << 20;

    @Override
    public long run(Worker w, Params params) {
        int nodes = params.liveCount(NODES);
        Tree longLived = Tree.build(w, nodes);
        long checksum = 0;
        for (int shift = DEPTHS - 1; shift >= 0; shift--) {
            int size = Math.max(1, nodes >> shift);
            long count = Math.max(1, params.workCount(NODES_PER_DEPTH) / size);
            for (long i = 0; i < count; i++) {
                checksum = Worker.fold(checksum, Tree.build(w, size).count(w, size));
            }
        }
        return Worker.fold(checksum, longLived.count(w, nodes));
    }
}
