/** A cache with a hit rate of a half. */
final class Lru implements Workload {
    private static final int RECORDS = 1000000, OPERATIONS = 4000000;

    private static long[] insert(Worker w, Cache<long[]> cache, int key) {
        long[] value = Words.create(20 + w.randomBelow(31), key);
        cache.put(key, value);
        return value;
    }

    @Override
    public long run(Worker w, Params params) {
        int records = params.liveCount(RECORDS);
        Cache<long[]> cache = new Cache<>(records);
        for (int key = 0; key < records; key++) {
            insert(w, cache, key);
            w.advance(8);
        }
        long checksum = 0;
        for (long left = params.workCount(OPERATIONS); left > 0; left--) {
            int key = w.randomBelow(2 * records);
            long[] value = cache.get(key);
            if (value == null) value = insert(w, cache, key);
            checksum = Worker.fold(checksum, Words.digest(value));
            w.advance(8);
        }
        return checksum;
    }
}
