#include "settings.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Runs allocating threads against threads in critical sections, and checks both.\n"
    "\n"
    "  --seconds N           time under each policy (3)\n"
    "  --critical POLICY     pin, lock or both (both)\n"
    "  --allocators N        threads that build short-lived maps (4)\n"
    "  --critical-threads N  threads that work on arrays in critical sections (2)\n"
    "  --hoarders N          threads that keep the old generation filling (1)\n"
    "  --heap MB             heap size in megabytes (256)\n"
    "  --young MB            young generation in megabytes (a quarter of the heap)\n"
    "  --options TEXT        more heap options, such as verify=on,mode=concurrent\n"
    "  --log                 print the GC log\n";

static _Noreturn void refuse(const char *what, const char *text) {
    fprintf(stderr, "expected %s, not \"%s\"; see --help\n", what, text);
    exit(2);
}

static unsigned parse_number(const char *text, unsigned least, const char *unit) {
    char *end, what[64];
    unsigned long number = strtoul(text, &end, 10);
    bool ends_well = !*end || strcmp(end, unit) == 0;
    if (end != text && ends_well && number >= least && number <= 1000000) return (unsigned)number;
    snprintf(what, sizeof what, "a number from %u to 1000000", least);
    refuse(what, text);
}

static void parse_policy(Settings *settings, const char *text) {
    bool both = strcmp(text, "both") == 0;
    settings->run_pin = both || strcmp(text, "pin") == 0;
    settings->run_lock = both || strcmp(text, "lock") == 0;
    if (!settings->run_pin && !settings->run_lock) refuse("pin, lock or both", text);
}

Settings settings_parse(int argc, char **argv) {
    static const struct option flags[] = {
        {"seconds", required_argument, NULL, 's'},
        {"critical", required_argument, NULL, 'p'},
        {"allocators", required_argument, NULL, 'a'},
        {"critical-threads", required_argument, NULL, 'c'},
        {"hoarders", required_argument, NULL, 'r'},
        {"heap", required_argument, NULL, 'm'},
        {"young", required_argument, NULL, 'y'},
        {"options", required_argument, NULL, 'o'},
        {"log", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    Settings settings = {.seconds = 3,
                         .allocators = 4,
                         .critical_threads = 2,
                         .hoarders = 1,
                         .heap_mb = 256,
                         .run_pin = true,
                         .run_lock = true,
                         .options = ""};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        if (flag == 's') settings.seconds = parse_number(optarg, 1, "s");
        else if (flag == 'p') parse_policy(&settings, optarg);
        else if (flag == 'a') settings.allocators = parse_number(optarg, 1, "");
        else if (flag == 'c') settings.critical_threads = parse_number(optarg, 1, "");
        else if (flag == 'r') settings.hoarders = parse_number(optarg, 0, "");
        else if (flag == 'm') settings.heap_mb = parse_number(optarg, 64, "m");
        else if (flag == 'y') settings.young_mb = parse_number(optarg, 16, "m");
        else if (flag == 'o') settings.options = optarg;
        else if (flag == 'l') settings.show_log = true;
        else {
            fprintf(flag == 'h' ? stdout : stderr, "Usage: %s [FLAGS]\n%s", argv[0], USAGE);
            exit(flag == 'h' ? 0 : 2);
        }
    }
    if (optind < argc) refuse("a flag", argv[optind]);
    if (settings.young_mb == 0) settings.young_mb = settings.heap_mb / 4;
    return settings;
}
