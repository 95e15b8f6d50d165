/* The command line. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <stdbool.h>

typedef struct {
    unsigned seconds; /* For each policy. */
    unsigned allocators, critical_threads, hoarders;
    unsigned heap_mb, young_mb;
    bool run_pin, run_lock;
    bool show_log;
    const char *options;
} Settings;

/* Exits after --help or a bad argument. */
Settings settings_parse(int argc, char **argv);

#endif
