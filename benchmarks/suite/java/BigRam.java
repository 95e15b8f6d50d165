import java.util.LinkedList;
import java.util.List;

/** A cache of linked lists of boxed integers, 90% hits. */
final class BigRam implements Workload {
    private static final int RECORDS = 514000, OPERATIONS = 8000000, LIST_LIMIT = 30;

    private static List<Integer> insert(Worker w, Cache<List<Integer>> cache, int key) {
        List<Integer> list = new LinkedList<>();
        for (int left = w.randomBelow(LIST_LIMIT); left > 0; left--) {
            list.add(w.randomBelow(Integer.MAX_VALUE));
        }
        cache.put(key, list);
        return list;
    }

    private static long sum(List<Integer> list) {
        long sum = 0;
        for (int item : list) sum += item;
        return sum;
    }

    @Override
    public long run(Worker w, Params params) {
        int records = params.liveCount(RECORDS);
        int keys = Math.toIntExact(records * 100L / 90);
        Cache<List<Integer>> cache = new Cache<>(records);
        for (int key = 0; key < records; key++) {
            insert(w, cache, key);
            w.advance(32);
        }
        long checksum = 0;
        for (long left = params.workCount(OPERATIONS); left > 0; left--) {
            int key = w.randomBelow(keys);
            List<Integer> list = cache.get(key);
            if (list == null) list = insert(w, cache, key);
            checksum = Worker.fold(checksum, sum(list));
            w.advance(32);
        }
        return checksum;
    }
}
