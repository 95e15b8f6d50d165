/* Runs one workload and prints one line of `key=value` results. */
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NAME_OF(name) " " #name
#define ENTRY_OF(name) {#name, name##_run},

static const char usage[] =
    "arguments: WORKLOAD [--live SCALE] [--work SCALE] [--threads 1..64] [--options STRING]\n"
    "workloads:" WORKLOADS(NAME_OF);

static const struct {
    const char *name;
    Workload *run;
} workloads[] = {WORKLOADS(ENTRY_OF)};

static Workload *find_workload(const char *name) {
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (!strcmp(workloads[i].name, name)) return workloads[i].run;
    fail("unknown workload \"%s\"\n%s", name, usage);
}

static double parse_scale(const char *text) {
    char *end;
    double scale = strtod(text, &end);
    if (*end || !(scale > 0 && scale < 1e6)) fail("bad scale \"%s\"\n%s", text, usage);
    return scale;
}

static size_t parse_threads(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > MAX_THREADS) fail("bad count \"%s\"\n%s", text, usage);
    return (size_t)count;
}

/* Not getrusage, whose figure starts from the size of the process that launched this one. */
static double peak_rss_mib(void) {
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) fail("cannot read /proc/self/status");
    char line[256];
    double kibibytes = 0;
    while (fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %lf", &kibibytes) != 1) {}
    fclose(status);
    return kibibytes / 1024;
}

static void measure(const char *name, Workload *run, const Params *params) {
    Worker w;
    clock_t cpu_start = clock();
    uint64_t start_ns = monotonic_ns();
    worker_start(&w, 0);
    uint64_t checksum = run(&w, params);
    worker_finish(&w);
    double seconds = (monotonic_ns() - start_ns) / 1e9;
    double cpu_seconds = (double)(clock() - cpu_start) / CLOCKS_PER_SEC;

    printf("workload=%s checksum=%016" PRIx64 " seconds=%.4f cpu_seconds=%.4f peak_rss_mib=%.1f",
           name, checksum, seconds, cpu_seconds, peak_rss_mib());
    printf(" stall_max_ms=%.3f stall_p99_ms=%.3f stall_p999_ms=%.3f stall_p9999_ms=%.3f",
           w.stalls.worst / 1e6, stalls_percentile(&w.stalls, 0.99) / 1e6,
           stalls_percentile(&w.stalls, 0.999) / 1e6, stalls_percentile(&w.stalls, 0.9999) / 1e6);
    backend_print_stats();
    putchar('\n');
}

int main(int argc, char **argv) {
    if (argc < 2 || argc % 2 || argv[1][0] == '-') fail("%s", usage);
    Workload *run = find_workload(argv[1]);
    Params params = {.live = 1, .work = 1};
    const char *options = "";
    for (int i = 2; i < argc; i += 2) {
        const char *flag = argv[i], *value = argv[i + 1];
        if (!strcmp(flag, "--live")) params.live = parse_scale(value);
        else if (!strcmp(flag, "--work")) params.work = parse_scale(value);
        else if (!strcmp(flag, "--threads")) params.threads = parse_threads(value);
        else if (!strcmp(flag, "--options")) options = value;
        else fail("unknown flag \"%s\"\n%s", flag, usage);
    }
    backend_start(options);
    measure(argv[1], run, &params);
    backend_stop();
    return 0;
}
