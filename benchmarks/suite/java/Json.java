/** A store of JSON-like documents. Text is a bare byte array, to match the C object for object. */
final class Json implements Workload {
    private static final int DOCUMENTS = 13720, DEPTH = 3, REQUESTS = 120000;

    private sealed interface Value {}

    private record Numeral(int number) implements Value {}

    private record Text(byte[] bytes) implements Value {}

    /** An object, or an array when it has no names. */
    private record Container(Value[] children, byte[][] names) implements Value {}

    private static byte[] randomText(Worker w, int shortest, int spread) {
        int length = shortest + w.randomBelow(spread);
        int first = w.randomBelow(64);
        byte[] text = new byte[length];
        for (int i = 0; i < length; i++) text[i] = (byte) (' ' + first + i % 32);
        return text;
    }

    private static Value generateLeaf(Worker w) {
        if (w.randomBelow(4) != 0) return new Text(randomText(w, 9, 32));
        return new Numeral(w.randomBelow(1000000));
    }

    private static Container generate(Worker w, int depth) {
        int count = 2 + w.randomBelow(5);
        Value[] children = new Value[count];
        byte[][] names = depth % 2 != 0 ? new byte[count][] : null;
        for (int i = 0; i < count; i++) {
            if (names != null) names[i] = randomText(w, 1, 16);
            children[i] = depth > 1 ? generate(w, depth - 1) : generateLeaf(w);
        }
        w.advance(3 * count);
        return new Container(children, names);
    }

    private static long textDigest(byte[] text) {
        return Worker.fold(text.length, text[text.length - 1]);
    }

    private static long digest(Value value) {
        if (value instanceof Numeral numeral) return numeral.number;
        if (value instanceof Text text) return textDigest(text.bytes);
        Value[] children = ((Container) value).children;
        byte[][] names = ((Container) value).names;
        long checksum = 0;
        for (int i = 0; i < children.length; i++) {
            if (names != null) checksum = Worker.fold(checksum, textDigest(names[i]));
            checksum = Worker.fold(checksum, digest(children[i]));
        }
        return checksum;
    }

    private static void graft(Worker w, Container into, Container from) {
        into.children[w.randomBelow(into.children.length)] = from.children[0];
    }

    @Override
    public long run(Worker w, Params params) {
        Container[] store = new Container[params.liveCount(DOCUMENTS)];
        for (int i = 0; i < store.length; i++) store[i] = generate(w, DEPTH);
        long checksum = 0;
        for (long left = params.workCount(REQUESTS); left > 0; left--) {
            Container request = generate(w, DEPTH);
            int index = w.randomBelow(store.length);
            Container stored = store[index];
            checksum = Worker.fold(checksum, digest(left % 4 != 0 ? request : stored));
            if (left % 4 == 0) store[index] = request;
            if (left % 4 == 1) graft(w, stored, request);
        }
        return checksum;
    }
}
