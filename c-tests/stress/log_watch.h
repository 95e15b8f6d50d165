/* Reads the GC log as it is written, looking for GCLocker collections that had nothing to do. */
#ifndef LOG_WATCH_H
#define LOG_WATCH_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    bool echo;
    /* A collection that finds less than this allocated since the one before is needless. */
    long nearly_empty_mb;
    /* The heap's use after the latest pause, and its growth since the latest collection. */
    long used_mb, grown_mb;
    long least_grown_mb; /* Among the GCLocker collections. */
    atomic_ulong locker_collections, needless_collections;
} LogWatch;

/* A listener for gc_heap_on_log, whose data is a LogWatch. */
void log_watch_line(void *data, const char *line);

#endif
