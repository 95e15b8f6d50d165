/* Runs seeded random programs against the collector, each in a child process under a watchdog. A
 * seed decides the program and the heap's options; only the threads' timing differs between runs.
 */
#include "actor.h"
#include <getopt.h>
#include <signal.h>
#include <time.h>

enum { SLICE_FIRST = 1, SLICE_LAST = 55, PROGRESS_EVERY = 100 };

typedef struct {
    Overrides overrides;
    unsigned long long first, last;
    unsigned minutes, watchdog;
    bool is_slice, verbose, in_process;
} Run;

static _Noreturn void usage(FILE *out, int status) {
    fprintf(
        out,
        "usage: torture [flags]     With no seeds and no time, runs the quick slice.\n"
        "  --seed N                 replay one seed\n"
        "  --seeds A..B             run a range of seeds, both ends included\n"
        "  --minutes M              soak, from --seed or else from a seed taken from the clock\n"
        "  --options KEY=VALUE,...  override heap options; KEY= leaves one out\n"
        "  --without FEATURE,...    switch features off\n"
        "  --threads N              override the number of threads, 1 to 64\n"
        "  --encoding NAME          override the encoding of values\n"
        "  --effort PERCENT         shorten or lengthen each program\n"
        "  --watchdog SECONDS       how long a program may take\n"
        "  --in-process             run one seed without a child, for a debugger\n"
        "  --verbose                print every seed's options\n");
    plan_print_names(out);
    exit(status);
}

static unsigned long long parse_number(const char *text, unsigned long long least,
                                       unsigned long long most) {
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number < least || number > most) usage(stderr, 2);
    return number;
}

static void parse_range(char *text, Run *run) {
    char *dots = strstr(text, "..");
    if (!dots) usage(stderr, 2);
    *dots = '\0';
    run->first = parse_number(text, 0, INT64_MAX);
    run->last = parse_number(dots + 2, run->first, INT64_MAX);
}

static Run parse_arguments(int argc, char **argv) {
    static const struct option flags[] = {{"seed", required_argument, NULL, 's'},
                                          {"seeds", required_argument, NULL, 'r'},
                                          {"minutes", required_argument, NULL, 'm'},
                                          {"options", required_argument, NULL, 'o'},
                                          {"without", required_argument, NULL, 'w'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"encoding", required_argument, NULL, 'e'},
                                          {"effort", required_argument, NULL, 'f'},
                                          {"watchdog", required_argument, NULL, 'd'},
                                          {"in-process", no_argument, NULL, 'i'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    Run run = {.first = SLICE_FIRST, .last = SLICE_LAST, .watchdog = WATCHDOG_SECONDS};
    bool seeded = false;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        seeded |= flag == 's' || flag == 'r';
        switch (flag) {
        case 's':
            run.first = run.last = parse_number(optarg, 0, INT64_MAX);
            break;
        case 'r':
            parse_range(optarg, &run);
            break;
        case 'm':
            run.minutes = (unsigned)parse_number(optarg, 1, 1000000);
            break;
        case 'o':
            run.overrides.options = optarg;
            break;
        case 'w':
            run.overrides.without = optarg;
            break;
        case 't':
            run.overrides.threads = (unsigned)parse_number(optarg, 1, MAX_THREADS);
            break;
        case 'e':
            run.overrides.encoding = optarg;
            break;
        case 'f':
            run.overrides.effort = (unsigned)parse_number(optarg, 1, 1000000);
            break;
        case 'd':
            run.watchdog = (unsigned)parse_number(optarg, 1, 1000000);
            break;
        case 'i':
            run.in_process = true;
            break;
        case 'v':
            run.verbose = true;
            break;
        case 'h':
            usage(stdout, 0);
        default:
            usage(stderr, 2);
        }
    }
    if (run.minutes && !seeded) run.first = (unsigned long long)time(NULL) * 1000;
    if (run.minutes) run.last = INT64_MAX;
    if (optind < argc || (run.in_process && run.first != run.last)) usage(stderr, 2);
    run.is_slice = !seeded && !run.minutes;
    run.verbose |= run.first == run.last;
    return run;
}

static void print_plan(const char *status, const Plan *plan) {
    printf("%s seed %llu: %u threads, %s values, %s\n", status, (unsigned long long)plan->seed,
           plan->threads, plan->encoding->name, plan->options);
}

static void print_replay(const char *program, const Plan *plan, const Overrides *overrides) {
    printf("  replay: %s --seed %llu", program, (unsigned long long)plan->seed);
    if (overrides->options) printf(" --options '%s'", overrides->options);
    if (overrides->without) printf(" --without %s", overrides->without);
    if (overrides->encoding) printf(" --encoding %s", overrides->encoding);
    if (overrides->threads) printf(" --threads %u", overrides->threads);
    if (overrides->effort) printf(" --effort %u", overrides->effort);
    printf("\n");
}

static bool passes(const Run *run, const Plan *plan, Coverage *coverage) {
    if (run->in_process) {
        program_run(plan, coverage);
        return true;
    }
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(run->watchdog);
        program_run(plan, coverage);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        printf("%s\n", WTERMSIG(status) == SIGALRM ? "The watchdog ended a program that hung"
                                                   : strsignal(WTERMSIG(status)));
    return status == 0;
}

int main(int argc, char **argv) {
    Run run = parse_arguments(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    Coverage *coverage = coverage_create();
    time_t end = time(NULL) + (time_t)run.minutes * 60;
    size_t passed = 0, failed = 0;
    for (unsigned long long seed = run.first;
         seed <= run.last && (!run.minutes || time(NULL) < end); seed++) {
        Plan plan = plan_make(seed, &run.overrides);
        if (run.verbose) print_plan("start ", &plan);
        if (passes(&run, &plan, coverage)) {
            passed++;
        } else {
            failed++;
            print_plan("FAILED", &plan);
            print_replay(argv[0], &plan, &run.overrides);
        }
        if ((passed + failed) % PROGRESS_EVERY == 0)
            printf("seeds %llu..%llu: %zu failures\n", run.first, seed, failed);
    }
    if (run.is_slice) {
        bool complete = coverage_report(coverage);
        printf("%s every mechanism ran\n", complete ? "ok    " : "FAILED");
        *(complete ? &passed : &failed) += 1;
    } else if (run.verbose || run.minutes) {
        coverage_report(coverage);
    }
    printf("%zu passed, %zu failed\n", passed, failed);
    return failed != 0;
}
