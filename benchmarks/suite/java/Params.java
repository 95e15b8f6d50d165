/** Scales for the live size and the work, and a thread count that is 0 when left open. */
record Params(double live, double work, int threads) {
    int liveCount(int nominal) {
        return Math.toIntExact(Math.max(1, (long) (nominal * live)));
    }

    long workCount(int nominal) {
        return Math.max(1, (long) (nominal * live * work));
    }

    int threadCount(int usual) {
        return threads != 0 ? threads : usual;
    }

    /** The parameters of one of {@code parts} threads. */
    Params share(int parts) {
        return new Params(live / parts, work, 1);
    }
}
