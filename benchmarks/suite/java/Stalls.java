/** A histogram of the gaps between a thread's clock readings, in nanoseconds. */
final class Stalls {
    private static final int STEP_BITS = 4, STEPS = 1 << STEP_BITS;

    private final int[] buckets = new int[64 * STEPS];
    private long worst, count;

    private static int bucketOf(long gap) {
        gap = Math.max(gap, STEPS);
        int shift = 63 - Long.numberOfLeadingZeros(gap) - STEP_BITS;
        return shift * STEPS + (int) (gap >> shift) - STEPS;
    }

    private static long bucketLimit(int bucket) {
        return (long) (STEPS + bucket % STEPS + 1) << (bucket / STEPS);
    }

    void record(long gap) {
        buckets[bucketOf(gap)]++;
        count++;
        worst = Math.max(worst, gap);
    }

    void merge(Stalls other) {
        for (int i = 0; i < buckets.length; i++) buckets[i] += other.buckets[i];
        count += other.count;
        worst = Math.max(worst, other.worst);
    }

    long worst() {
        return worst;
    }

    /** The gap that {@code fraction} of all gaps do not exceed. */
    long percentile(double fraction) {
        long seen = 0;
        for (int i = 0; bucketLimit(i) < worst; i++) {
            seen += buckets[i];
            if (seen >= fraction * count) return bucketLimit(i);
        }
        return worst;
    }
}
