/** Threads fill trees from the root down, so every link passes the barrier. */
final class Populate implements Workload {
    private static final int NODES = 786432, ARRAY_WORDS = 1 << 20;
    private static final int DEPTHS = 7, NODES_PER_DEPTH = 48 << 20;
    private static final int METERED_MIN = 64, METERED_MAX = 127;

    private static final class Node {
        Node left, right;
        final int size;

        Node(int size) {
            this.size = size;
        }
    }

    private static void meter(Worker w, int size) {
        if (size >= METERED_MIN && size <= METERED_MAX) w.advance(size);
    }

    private static void populate(Worker w, Node node) {
        int size = node.size;
        meter(w, size);
        if (size > 1) node.left = new Node(size / 2);
        if (size > 2) node.right = new Node((size - 1) / 2);
        if (size > 1) populate(w, node.left);
        if (size > 2) populate(w, node.right);
    }

    private static long sumSizes(Worker w, Node node) {
        meter(w, node.size);
        long sum = node.size;
        if (node.left != null) sum += sumSizes(w, node.left);
        if (node.right != null) sum += sumSizes(w, node.right);
        return sum;
    }

    private static long populateAndSum(Worker w, int size) {
        Node root = new Node(size);
        populate(w, root);
        return sumSizes(w, root);
    }

    private static long runThread(Worker w, int index, Params share) {
        int nodes = share.liveCount(NODES);
        Node longLived = new Node(nodes);
        populate(w, longLived);
        long[] array = Words.create(share.liveCount(ARRAY_WORDS), index);
        long checksum = 0;
        for (int depth = DEPTHS - 1; depth >= 0; depth--) {
            int size = Math.max(1, nodes >> 2 * depth);
            long count = Math.max(1, share.workCount(NODES_PER_DEPTH) / size);
            for (long i = 0; i < count; i++) {
                checksum = Worker.fold(checksum, populateAndSum(w, size));
                w.advance(1);
            }
        }
        return Worker.fold(Worker.fold(checksum, sumSizes(w, longLived)), Words.digest(array));
    }

    @Override
    public long run(Worker w, Params params) {
        int threads = params.threadCount(2);
        return w.fork(threads, (child, index) -> runThread(child, index, params.share(threads)));
    }
}
