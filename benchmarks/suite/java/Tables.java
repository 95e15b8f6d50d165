/** Hash tables that grow and are dropped. Not HashMap, whose rehashing would count as a stall. */
final class Tables implements Workload {
    private static final int TABLES = 8, FULL_SIZE = 393216, FIRST_BUCKETS = 16;
    private static final int INSERTIONS = 5000000;

    private record Box(long value) {}

    private static final class Entry {
        Entry chain;
        Box box;
        final long key;

        Entry(long key, Box box) {
            this.key = key;
            this.box = box;
        }
    }

    private static final class Table {
        Entry[] buckets = new Entry[FIRST_BUCKETS];
        int size;
        final int limit;

        Table(int limit) {
            this.limit = limit;
        }

        int bucketIndex(long key) {
            return (int) key & (buckets.length - 1);
        }

        void link(Entry entry) {
            int index = bucketIndex(entry.key);
            entry.chain = buckets[index];
            buckets[index] = entry;
        }

        void grow(Worker w) {
            Entry[] old = buckets;
            buckets = new Entry[2 * old.length];
            for (Entry first : old) {
                for (Entry entry = first, next; entry != null; entry = next) {
                    next = entry.chain;
                    link(entry);
                }
                w.advance(2);
            }
        }

        void add(Worker w, long value) {
            if (size * 4L >= buckets.length * 3L) grow(w);
            link(new Entry(Worker.scramble(size++), new Box(value)));
        }

        long increment(long key) {
            Entry entry = buckets[bucketIndex(key)];
            while (entry.key != key) entry = entry.chain;
            entry.box = new Box(entry.box.value + 1);
            return entry.box.value;
        }
    }

    @Override
    public long run(Worker w, Params params) {
        int fullSize = params.liveCount(FULL_SIZE);
        Table[] tables = new Table[TABLES];
        for (int i = 0; i < TABLES; i++) tables[i] = new Table(fullSize * (i + 1) / TABLES);
        long checksum = 0;
        for (long left = params.workCount(INSERTIONS); left > 0; left--) {
            int index = (int) (left % TABLES);
            Table table = tables[index];
            table.add(w, left);
            long key = Worker.scramble(w.randomBelow(table.size));
            checksum = Worker.fold(checksum, table.increment(key));
            if (table.size >= table.limit) tables[index] = new Table(fullSize);
            w.advance(8);
        }
        return checksum;
    }
}
