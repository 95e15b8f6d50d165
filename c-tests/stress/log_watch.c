#include "log_watch.h"

#include <stdio.h>
#include <string.h>

/* Finds the "24M->4M(256M)" of a pause's summary. */
static bool parse_pause(const char *line, long *before_mb, long *after_mb) {
    const char *sizes = strstr(line, "M->");
    if (!sizes || !strstr(line, " Pause ")) return false;
    while (sizes[-1] != ' ') sizes--;
    return sscanf(sizes, "%ldM->%ldM", before_mb, after_mb) == 2;
}

static void judge_locker_collection(LogWatch *watch, const char *line) {
    if (watch->locker_collections++ == 0 || watch->grown_mb < watch->least_grown_mb)
        watch->least_grown_mb = watch->grown_mb;
    if (watch->grown_mb >= watch->nearly_empty_mb) return;
    watch->needless_collections++;
    printf("  needless, after %ld MB of allocation: %s\n", watch->grown_mb, line);
}

void log_watch_line(void *data, const char *line) {
    LogWatch *watch = data;
    long before_mb, after_mb;
    if (watch->echo) puts(line);
    if (!parse_pause(line, &before_mb, &after_mb)) return;
    if (before_mb > watch->used_mb) watch->grown_mb += before_mb - watch->used_mb;
    watch->used_mb = after_mb;
    if (strstr(line, "(GCLocker Initiated GC)")) judge_locker_collection(watch, line);
    /* Remark and cleanup leave the young generation as it is. */
    if (strstr(line, "Pause Young") || strstr(line, "Pause Full")) watch->grown_mb = 0;
}
