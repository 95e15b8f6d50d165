/** Phases of growing object sizes that leave sparse survivors, with large arrays. */
final class Fragment implements Workload {
    private static final int BATCH_BYTES = 96 << 20, SMALLEST_WORDS = 4, SIZES = 8;
    private static final int SURVIVAL = 16, PHASES = 32, LARGE_ARRAYS = 3, LARGE_WORDS = 1 << 19;

    private static void runPhase(Worker w, long[][][] survivors, int slot, int batchBytes) {
        int words = SMALLEST_WORDS << slot;
        int groups = Math.max(1, batchBytes / ((words + 1) * 8) / SURVIVAL);
        survivors[slot] = null;
        long[][] batch = new long[groups * SURVIVAL][];
        for (int i = 0; i < batch.length; i++) {
            batch[i] = Words.create(words - 1, i);
            w.advance(words / 4);
        }
        long[][] kept = new long[groups][];
        for (int i = 0; i < groups; i++) {
            kept[i] = batch[i * SURVIVAL + w.randomBelow(SURVIVAL)];
            w.advance(1);
        }
        survivors[slot] = kept;
    }

    private static long digestAll(Worker w, long[][] arrays, long checksum) {
        if (arrays == null) return checksum;
        for (long[] array : arrays) {
            checksum = Worker.fold(checksum, Words.digest(array));
            w.advance(1);
        }
        return checksum;
    }

    @Override
    public long run(Worker w, Params params) {
        long[][][] survivors = new long[SIZES][][];
        long[][] large = new long[LARGE_ARRAYS][];
        int phases = Math.max(1, (int) (PHASES * params.work()));
        long checksum = 0;
        for (int phase = 0; phase < phases; phase++) {
            for (int i = 0; i < LARGE_ARRAYS; i++) {
                large[i] = null;
                large[i] = Words.create(params.liveCount(LARGE_WORDS), phase);
                w.sample();
            }
            runPhase(w, survivors, phase % SIZES, params.liveCount(BATCH_BYTES));
            checksum = digestAll(w, survivors[(phase + 1) % SIZES], checksum);
            checksum = digestAll(w, large, checksum);
        }
        return checksum;
    }
}
