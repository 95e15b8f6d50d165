/* Exits with 0 if an object survives a collection. */
#include <gleaner.h>

typedef struct {
    gc_header header;
    long number;
} Cell;

int main(void) {
    gc_heap *heap = gc_heap_create("max-heap=16m");
    if (!heap) return 1;
    gc_thread *thread = gc_thread_attach(heap);
    gc_layout layout = gc_layout_register(heap, &(gc_layout_desc){.size = sizeof(Cell)});
    Cell *cell = gc_alloc(thread, layout);
    cell->number = 7;
    bool survived = gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_COLLECTED && cell->number == 7;
    gc_heap_destroy(heap);
    return !survived;
}
