// The object model of a small C++ interpreter: NaN-boxed values, virtual methods, a std::vector
// behind a trace callback, and exceptions. Its one argument is the heap's options.
#include "expect.hpp"

#include <atomic>
#include <cstring>
#include <gleaner.hpp>
#include <new>
#include <vector>

namespace {

// A value is a double, unless it is one of these NaNs.
using Value = uint64_t;
constexpr Value TAG_MASK = 0xffffULL << 48, OBJECT_TAG = 0xfffcULL << 48, NIL = 0xfffdULL << 48;

// The vtable pointer must come first in a C++ object, so references point just past the header.
constexpr size_t HEADER = sizeof(gc_header);
constexpr gc_values VALUES = {TAG_MASK, OBJECT_TAG, /* low_tags */ 0, HEADER, /* cleared */ NIL};

gc_thread *thread;
std::atomic<size_t> destroyed_lists;

// Objects move as plain bytes. A std::vector can bear that; a std::string, which may point into
// itself, would need GC_LAYOUT_IMMOVABLE.
struct Object {
    virtual ~Object() = default;
    virtual double total() = 0;
    virtual void trace(gc_visitor *) {}
    void *header() { return reinterpret_cast<char *>(this) - HEADER; }
};

Value box(Object *object) { return OBJECT_TAG | reinterpret_cast<uintptr_t>(object); }

Value box(double number) {
    Value value;
    std::memcpy(&value, &number, sizeof value);
    return number == number ? value : 0x7ff8ULL << 48; // Other NaNs could look like a tag.
}

double total_of(Value value) {
    if (value == NIL) throw std::domain_error("nil is not a number");
    if ((value & TAG_MASK) == OBJECT_TAG)
        return reinterpret_cast<Object *>(value & ~TAG_MASK)->total();
    double number;
    std::memcpy(&number, &value, sizeof number);
    return number;
}

// Its slots are at fixed offsets, so a descriptor is enough.
struct Pair : Object {
    static inline gc_layout layout;
    Value first, second;

    Pair(Value a, Value b) noexcept : first(a), second(b) {}

    double total() override {
        return total_of(gc_load_value(thread, &first)) + total_of(gc_load_value(thread, &second));
    }
};

// Its slots are in malloc memory, so it has a trace callback, and gc_write comes before a change.
struct List : Object {
    static inline gc_layout layout;
    std::vector<Value> items;

    ~List() override { destroyed_lists++; }

    void push(Value item) {
        gc_write(thread, header());
        items.push_back(item);
    }

    double total() override {
        double sum = 0;
        for (Value &item : items) sum += total_of(gc_load_value(thread, &item));
        return sum;
    }

    void trace(gc_visitor *visitor) override {
        gc_visit(visitor, items.data(), items.size(), GC_SLOT_VALUE);
    }
};

// The callbacks may meet an object before its constructor has run, with no vtable pointer yet.
Object *constructed(void *header) {
    char *body = static_cast<char *>(header) + HEADER;
    void *vtable;
    std::memcpy(&vtable, body, sizeof vtable);
    return vtable ? reinterpret_cast<Object *>(body) : nullptr;
}

void register_layouts(gc_heap *heap) {
    constexpr size_t FIELDS = HEADER + sizeof(Object);
    const size_t slots[] = {GC_VALUE(FIELDS), GC_VALUE(FIELDS + sizeof(Value))};
    gc_layout_desc pair = {};
    pair.name = "Pair";
    pair.size = HEADER + sizeof(Pair);
    pair.refs = slots;
    pair.ref_count = 2;
    Pair::layout = gleaner::require(gc_layout_register(heap, &pair));

    gc_layout_desc list = {};
    list.name = "List";
    list.size = HEADER + sizeof(List);
    list.trace = [](void *header, gc_visitor *visitor) {
        if (Object *object = constructed(header)) object->trace(visitor);
    };
    list.release = [](void *header) {
        if (Object *object = constructed(header)) object->~Object();
    };
    List::layout = gleaner::require(gc_layout_register(heap, &list));
}

// A constructor fills the newest object with plain stores, so it must not allocate.
template <class T, class... Arguments> T *make(Arguments... arguments) {
    void *header = gleaner::require(gc_alloc(thread, T::layout));
    return new (static_cast<char *>(header) + HEADER) T(arguments...);
}

// Written as C would be, without guards: an exception leaves the GCLocker held.
double total_while_locked(Value value) {
    gc_jni_critical_enter(thread, nullptr);
    double total = total_of(value);
    gc_jni_critical_exit(thread, nullptr);
    return total;
}

bool has_total(Value value) {
    try {
        gleaner::with_checkpoint(thread, [&] { return total_while_locked(value); });
        return true;
    } catch (const std::domain_error &) {
        return false;
    }
}

void run(const char *options, size_t rounds) {
    gleaner::Heap heap(options, VALUES);
    gleaner::Thread attachment(heap);
    thread = attachment;
    register_layouts(heap);

    // Every tenth row is kept, and only the std::vector holds it.
    List *table = make<List>();
    gc_collect(GC_CAUSE_EXPLICIT); // Makes it old, so that its rows depend on gc_write.
    double expected = 0;
    for (size_t i = 0; i < rounds; i++) {
        List *row = make<List>();
        for (int j = 0; j < 4; j++) row->push(box(make<Pair>(box(0.25 * i), box(0.5))));
        if (i % 10 == 0) {
            table->push(box(row));
            expected += i + 2.0;
        }
        if (i % 1000 == 0) gc_collect(GC_CAUSE_START_MARKING);
    }
    EXPECT(table->total() == expected);

    EXPECT(has_total(box(table)));
    EXPECT(!has_total(box(make<Pair>(box(table), NIL))));
    EXPECT(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_COLLECTED);
    EXPECT(destroyed_lists > rounds * 8 / 10 && destroyed_lists <= rounds * 9 / 10);
    EXPECT(table->total() == expected);
    std::printf("total %.0f after %llu collections\n", expected,
                static_cast<unsigned long long>(gc_heap_stat(heap, GC_STAT_COLLECTIONS)));
}

} // namespace

int main(int count, char **arguments) {
    constexpr size_t ROUNDS = 10000;
    try {
        run(count > 1 ? arguments[1] : nullptr, ROUNDS);
    } catch (const gleaner::Error &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return EXIT_FAILURE;
    }
    EXPECT(destroyed_lists == ROUNDS + 1); // Destroying the heap released the rest.
}
