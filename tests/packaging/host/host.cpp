// Exits with 0 if the C++ guards give a heap that collects.
#include <gleaner.hpp>

int main() {
    gleaner::Heap heap("max-heap=16m");
    gleaner::Thread thread(heap);
    return gc_collect(GC_CAUSE_EXPLICIT) != GC_OUTCOME_COLLECTED;
}
