/** Arrays of which only the two ends are written and read. */
final class Words {
    private Words() {}

    static long[] create(int length, long seed) {
        long[] words = new long[length];
        words[0] = seed;
        words[length - 1] = seed + length;
        return words;
    }

    static long digest(long[] words) {
        return Worker.fold(words[0], words[words.length - 1]);
    }
}
