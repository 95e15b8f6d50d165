/** Balanced binary trees, built from the leaves up. */
record Tree(Tree left, Tree right) {
    private static final int SMALL = 256;

    private static Tree buildSmall(int size) {
        Tree left = size > 1 ? buildSmall(size / 2) : null;
        Tree right = size > 2 ? buildSmall((size - 1) / 2) : null;
        return new Tree(left, right);
    }

    static Tree build(Worker w, int size) {
        if (size <= SMALL) {
            w.advance(size);
            return buildSmall(size);
        }
        Tree left = build(w, size / 2);
        Tree right = build(w, (size - 1) / 2);
        return new Tree(left, right);
    }

    private long countSmall() {
        long count = 1;
        if (left != null) count += left.countSmall();
        if (right != null) count += right.countSmall();
        return count;
    }

    /** Counts the nodes of a tree that was built with {@code size}. */
    long count(Worker w, int size) {
        if (size <= SMALL) {
            w.advance(size);
            return countSmall();
        }
        return 1 + left.count(w, size / 2) + right.count(w, (size - 1) / 2);
    }
}
