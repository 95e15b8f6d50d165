/* What this process takes from the kernel: memory, mappings and threads. */
#ifndef USAGE_H
#define USAGE_H

#include "harness.h"

/* A numeric field of /proc/self/status, such as "VmRSS:" in KiB or "Threads:". */
static inline size_t process_status(const char *field) {
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file != NULL);
    char line[256];
    do CHECK(fgets(line, sizeof line, file) != NULL);
    while (strncmp(line, field, strlen(field)) != 0);
    fclose(file);
    return strtoull(line + strlen(field), NULL, 10);
}

static inline size_t resident_bytes(void) { return process_status("VmRSS:") << 10; }

static inline size_t mapping_count(void) {
    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file != NULL);
    size_t lines = 0;
    for (int byte; (byte = getc(file)) != EOF;) lines += byte == '\n';
    fclose(file);
    return lines;
}

#endif
