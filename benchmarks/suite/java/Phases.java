import java.util.List;

/** Other workloads in turn in one heap. */
final class Phases implements Workload {
    private record Phase(Workload workload, double live, double work) {}

    private static final List<Phase> PHASES = List.of(
        new Phase(new Churn(), 96.0 / 192, 0.25),
        new Phase(new Queue(), 96.0 / 200, 0.2),
        new Phase(new Trees(), 96.0 / 96, 0.1),
        new Phase(new Lru(), 96.0 / 360, 0.6),
        new Phase(new Persistent(), 96.0 / 80, 0.1),
        new Phase(new Splay(), 96.0 / 150, 0.25));

    @Override
    public long run(Worker w, Params params) {
        long checksum = 0;
        for (Phase phase : PHASES) {
            Params scaled = new Params(params.live() * phase.live, params.work() * phase.work, 1);
            checksum = Worker.fold(checksum, phase.workload.run(w, scaled));
        }
        return checksum;
    }
}
