// Each guard of gleaner.hpp holds while it lives and lets go when it dies. Stacks are precise, so
// nothing else keeps an object.
#include "expect.hpp"

#include <gleaner.hpp>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

struct Cell {
    gc_header header;
    uint64_t number;
};

template <class Exception, class F> bool throws(F function) {
    try {
        function();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

struct Fixture {
    gleaner::Heap heap{"stacks=precise,verify=on,young=1m"};
    gleaner::Thread thread{heap};
    gc_layout layout;

    Fixture() {
        gc_layout_desc desc = {};
        desc.name = "Cell";
        desc.size = sizeof(Cell);
        layout = gleaner::require(gc_layout_register(heap, &desc));
    }

    Cell *make(uint64_t number) {
        auto *cell = static_cast<Cell *>(gleaner::require(gc_alloc(thread, layout)));
        cell->number = number;
        return cell;
    }

    size_t live_cells() {
        size_t count = 0;
        auto visit = [](void *data, void *, gc_layout, size_t) { ++*static_cast<size_t *>(data); };
        gleaner::check(gc_heap_walk(thread, visit, &count));
        return count;
    }

    // Hangs unless this thread is native.
    void collect_elsewhere() {
        std::thread([this] {
            gleaner::Thread other(heap);
            EXPECT(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_COLLECTED);
        }).join();
    }
};

void failures_throw() {
    std::string message;
    try {
        gleaner::Heap heap("max-heap=plenty");
    } catch (const gleaner::Error &error) {
        message = error.what();
    }
    EXPECT(message.find("plenty") != std::string::npos);
    gleaner::Heap heap;
    EXPECT(throws<gleaner::Error>([&] { gleaner::check(gc_roots_remove(heap, &message)); }));
}

void roots_follow_their_objects() {
    Fixture f;
    Cell *global = nullptr;
    {
        gleaner::Roots roots(f.heap, &global, 1);
        gleaner::Frame<Cell *, 2> frame(f.thread);
        std::vector<gleaner::Handle> handles;
        global = f.make(100);
        frame[1] = f.make(200);
        for (uint64_t i = 0; i < 10; i++)
            handles.emplace_back(f.thread, reinterpret_cast<uint64_t>(f.make(i)));
        handles.erase(handles.begin());
        Cell *before = frame[1];
        gc_collect(GC_CAUSE_YOUNG);
        EXPECT(frame[1] != before && frame[1]->number == 200 && !frame[0]);
        EXPECT(global->number == 100 && reinterpret_cast<Cell *>(*handles[0])->number == 1);
        EXPECT(f.live_cells() == 11);
    }
    EXPECT(f.live_cells() == 0);
}

void pins_and_sections_hold_in_place() {
    Fixture f;
    gleaner::Frame<Cell *, 2> frame(f.thread);
    Cell *pinned = frame[0] = f.make(1), *entered = frame[1] = f.make(2);
    {
        gleaner::Pin pin(f.thread, pinned);
        gleaner::CriticalSection section(f.thread, &frame[1]);
        gc_collect(GC_CAUSE_YOUNG);
        EXPECT(frame[0] == pinned && frame[1] == entered && section.object<Cell>() == entered);
    }
    gc_collect(GC_CAUSE_YOUNG);
    EXPECT(frame[0] != pinned && frame[1] != entered);
    {
        gleaner::CriticalSection locker(f.thread);
        EXPECT(gc_collect(GC_CAUSE_YOUNG) == GC_OUTCOME_DEFERRED);
    }
    EXPECT(gc_collect(GC_CAUSE_YOUNG) == GC_OUTCOME_COLLECTED);
}

void collecting_stops_and_restarts() {
    Fixture f;
    auto collections_after_garbage = [&] {
        for (size_t i = 0; i < (4 << 20) / sizeof(Cell); i++) f.make(i);
        return gc_heap_stat(f.heap, GC_STAT_COLLECTIONS);
    };
    {
        gleaner::StopCollecting stop(f.heap);
        EXPECT(collections_after_garbage() == 0);
    }
    EXPECT(collections_after_garbage() > 0);
}

void states_pass_results_and_exceptions() {
    Fixture f;
    {
        gleaner::NativeScope native(f.thread);
        f.collect_elsewhere();
    }
    auto result = gleaner::call_native(f.thread, [&] {
        f.collect_elsewhere();
        uint64_t number = gleaner::call_running(f.thread, [&] { return f.make(7)->number; });
        return std::make_unique<uint64_t>(number);
    });
    EXPECT(*result == 7);
    EXPECT(throws<int>([&] { gleaner::call_native(f.thread, [] { throw 1; }); }));
    EXPECT(gc_collect(GC_CAUSE_YOUNG) == GC_OUTCOME_COLLECTED);
}

void checkpoints_unwind_unguarded_code() {
    Fixture f;
    auto unguarded = [&] {
        gc_frame frame;
        Cell *cell = f.make(1);
        gc_frame_push(f.thread, &frame, &cell, 1, GC_SLOT_REF);
        gc_jni_critical_enter(f.thread, &cell);
        gc_call_native(f.thread, [](void *) -> void * { throw 1; }, nullptr);
        gc_frame_pop(f.thread, &frame);
    };
    EXPECT(throws<int>([&] { gleaner::with_checkpoint(f.thread, unguarded); }));
    EXPECT(f.live_cells() == 0);
}

} // namespace

int main() {
    failures_throw();
    roots_follow_their_objects();
    pins_and_sections_hold_in_place();
    collecting_stops_and_restarts();
    states_pass_results_and_exceptions();
    checkpoints_unwind_unguarded_code();
}
