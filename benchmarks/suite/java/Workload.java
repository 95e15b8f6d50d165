interface Workload {
    /** Returns a checksum, which the C twin must match. */
    long run(Worker w, Params params);
}
