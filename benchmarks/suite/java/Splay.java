/** A splay tree whose nodes carry small trees. */
final class Splay implements Workload {
    private static final int NODES = 200600, PAYLOAD_NODES = 31, OPERATIONS = 450000;

    private static final class Node {
        Node left, right;
        final Tree payload;
        final long key;

        Node(long key, Tree payload) {
            this.key = key;
            this.payload = payload;
        }
    }

    /** Top-down: returns the new root, which has {@code key} or a neighbour of it. */
    private static Node splay(Node node, long key) {
        Node lesser = null, lesserTail = null, greater = null, greaterTail = null;
        while (key != node.key) {
            Node next;
            if (key < node.key) {
                next = node.left;
                if (next != null && key < next.key) {
                    node.left = next.right;
                    next.right = node;
                    node = next;
                    next = node.left;
                }
                if (next == null) break;
                if (greaterTail != null) greaterTail.left = node;
                else greater = node;
                greaterTail = node;
            } else {
                next = node.right;
                if (next != null && key > next.key) {
                    node.right = next.left;
                    next.left = node;
                    node = next;
                    next = node.right;
                }
                if (next == null) break;
                if (lesserTail != null) lesserTail.right = node;
                else lesser = node;
                lesserTail = node;
            }
            node = next;
        }
        if (lesserTail != null) {
            lesserTail.right = node.left;
            node.left = lesser;
        }
        if (greaterTail != null) {
            greaterTail.left = node.right;
            node.right = greater;
        }
        return node;
    }

    private static Node insertRandom(Worker w, Node root) {
        long key = w.randomBits();
        Tree payload = Tree.build(w, PAYLOAD_NODES);
        Node node = new Node(key, payload);
        if (root == null) return node;
        root = splay(root, key);
        if (key < root.key) {
            node.left = root.left;
            node.right = root;
            root.left = null;
        } else {
            node.right = root.right;
            node.left = root;
            root.right = null;
        }
        return node;
    }

    private static Node removeRoot(Node root) {
        if (root.left == null) return root.right;
        Node left = splay(root.left, root.key);
        left.right = root.right;
        return left;
    }

    @Override
    public long run(Worker w, Params params) {
        Node root = null;
        for (int left = params.liveCount(NODES); left > 0; left--) root = insertRandom(w, root);
        long checksum = 0;
        for (long left = params.workCount(OPERATIONS); left > 0; left--) {
            root = insertRandom(w, root);
            root = splay(root, w.randomBits());
            checksum = Worker.fold(checksum, root.key + root.payload.count(w, PAYLOAD_NODES));
            root = removeRoot(root);
        }
        return checksum;
    }
}
