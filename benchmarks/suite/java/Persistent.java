/** A map updated by path copying. */
final class Persistent implements Workload {
    private static final int KEYS = 1 << 21, UPDATES = 1200000;

    private record Node(Node left, Node right, int key, long value) {}

    private static Node build(Worker w, int from, int to) {
        if (from == to) return null;
        int middle = from + (to - from) / 2;
        Node left = build(w, from, middle);
        Node right = build(w, middle + 1, to);
        w.advance(1);
        return new Node(left, right, middle, 0);
    }

    private static Node put(Node node, int key, long value) {
        Node left = node.left, right = node.right;
        if (key == node.key) return new Node(left, right, key, value);
        if (key < node.key) left = put(left, key, value);
        else right = put(right, key, value);
        return new Node(left, right, node.key, node.value);
    }

    private static long digest(Worker w, Node node, long checksum) {
        if (node == null) return checksum;
        w.advance(1);
        checksum = digest(w, node.left, checksum);
        return digest(w, node.right, Worker.fold(checksum, node.value));
    }

    @Override
    public long run(Worker w, Params params) {
        int keys = params.liveCount(KEYS);
        Node map = build(w, 0, keys);
        for (long left = params.workCount(UPDATES); left > 0; left--) {
            map = put(map, w.randomBelow(keys), left);
            w.advance(20);
        }
        return digest(w, map, 0);
    }
}
