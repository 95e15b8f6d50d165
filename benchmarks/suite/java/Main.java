import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Runs one workload and prints one line of results. Each class is the twin of the C file of the
 * same name, which explains the sizes; the two must draw the same random numbers in the same order.
 */
public final class Main {
    private static final String USAGE =
        "arguments: WORKLOAD [--live SCALE] [--work SCALE] [--threads COUNT]";

    private Main() {}

    public static void main(String[] args) throws IOException {
        if (args.length % 2 == 0) throw new IllegalArgumentException(USAGE);
        double live = 1, work = 1;
        int threads = 0;
        for (int i = 1; i < args.length; i += 2) {
            switch (args[i]) {
                case "--live" -> live = Double.parseDouble(args[i + 1]);
                case "--work" -> work = Double.parseDouble(args[i + 1]);
                case "--threads" -> threads = Integer.parseInt(args[i + 1]);
                default -> throw new IllegalArgumentException(USAGE);
            }
        }
        measure(args[0], find(args[0]), new Params(live, work, threads));
    }

    private static Workload find(String name) {
        return switch (name) {
            case "trees" -> new Trees();
            case "populate" -> new Populate();
            case "lru" -> new Lru();
            case "splay" -> new Splay();
            case "queue" -> new Queue();
            case "persistent" -> new Persistent();
            case "churn" -> new Churn();
            case "fragment" -> new Fragment();
            case "warehouse" -> new Warehouse();
            case "phases" -> new Phases();
            case "bigram" -> new BigRam();
            case "json" -> new Json();
            case "tables" -> new Tables();
            case "pipeline" -> new Pipeline();
            case "graph" -> new Graph();
            default -> throw new IllegalArgumentException("unknown workload " + name);
        };
    }

    private static void measure(String name, Workload workload, Params params) throws IOException {
        long cpuStart = cpuNanos();
        long start = System.nanoTime();
        Worker w = new Worker(0);
        long checksum = workload.run(w, params);
        w.sample();
        double seconds = (System.nanoTime() - start) / 1e9;
        double cpuSeconds = (cpuNanos() - cpuStart) / 1e9;

        System.out.printf(Locale.ROOT,
            "workload=%s checksum=%016x seconds=%.4f cpu_seconds=%.4f peak_rss_mib=%.1f",
            name, checksum, seconds, cpuSeconds, peakRssMib());
        System.out.printf(Locale.ROOT,
            " stall_max_ms=%.3f stall_p99_ms=%.3f stall_p999_ms=%.3f stall_p9999_ms=%.3f%n",
            w.stalls.worst() / 1e6, w.stalls.percentile(0.99) / 1e6,
            w.stalls.percentile(0.999) / 1e6, w.stalls.percentile(0.9999) / 1e6);
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static double peakRssMib() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM:")) return Long.parseLong(line.split("\\s+")[1]) / 1024.0;
        }
        throw new IOException("no VmHWM in /proc/self/status");
    }
}
