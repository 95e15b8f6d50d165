import java.util.LinkedHashMap;

/** A least-recently-used cache. */
final class Cache<V> {
    private final LinkedHashMap<Integer, V> map;
    private final int capacity;

    Cache(int capacity) {
        this.capacity = capacity;
        map = new LinkedHashMap<>((int) Math.ceil((capacity + 1) / 0.75), 0.75f, true);
    }

    V get(int key) {
        return map.get(key);
    }

    void put(int key, V value) {
        map.put(key, value);
        if (map.size() > capacity) map.pollFirstEntry();
    }
}
