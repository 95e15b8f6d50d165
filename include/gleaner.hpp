/* Gleaner for C++17: RAII guards over the calls of gleaner.h that come in pairs. Heap and Thread
 * convert to the C pointers, so every other call is used as it is. A constructor that fails throws
 * gleaner::Error. Destroy a guard on the thread that made it, and before its Thread and Heap. */
#ifndef GLEANER_HPP
#define GLEANER_HPP

#include "gleaner.h"

#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace gleaner {

/* A failed call, with the text of gc_last_error. */
class Error : public std::runtime_error {
  public:
    Error() : std::runtime_error(gc_last_error()) {}
};

/* Passes on a pointer or a layout, or throws if it is 0: `require(gc_alloc(thread, layout))`. */
template <class T> T require(T result) {
    static_assert(std::is_pointer_v<T> || std::is_same_v<T, gc_layout>, "use check for a status");
    if (!result) throw Error();
    return result;
}

/* Throws unless a call that returns 0 on success succeeded. */
inline void check(int32_t status) {
    if (status != 0) throw Error();
}

namespace detail {

struct Guard {
    Guard() = default;
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;
};

using Transition = void *(*)(gc_thread *, void *(*)(void *), void *);

/* An exception waits until the thread is back in the caller's state, where its guards belong. */
template <class F> auto call_through(Transition transition, gc_thread *thread, F &function) {
    using Result = std::decay_t<decltype(function())>;
    struct Call {
        F &function;
        std::optional<std::conditional_t<std::is_void_v<Result>, bool, Result>> result;
        std::exception_ptr thrown;

        static void *run(void *argument) noexcept {
            Call &call = *static_cast<Call *>(argument);
            try {
                if constexpr (std::is_void_v<Result>) call.function();
                else call.result.emplace(call.function());
            } catch (...) {
                call.thrown = std::current_exception();
            }
            return argument;
        }
    } call{function, {}, {}};
    require(transition(thread, Call::run, &call));
    if (call.thrown) std::rethrow_exception(call.thrown);
    if constexpr (!std::is_void_v<Result>) return std::move(*call.result);
}

} // namespace detail

/* Owns a heap. */
class Heap : detail::Guard {
  public:
    explicit Heap(const char *options = nullptr) : heap_(require(gc_heap_create(options))) {}
    Heap(const char *options, const gc_values &values)
        : heap_(require(gc_heap_create_with_values(options, &values))) {}
    ~Heap() { gc_heap_destroy(heap_); }
    operator gc_heap *() const { return heap_; }

  private:
    gc_heap *heap_;
};

/* Attaches the calling thread. */
class Thread : detail::Guard {
  public:
    explicit Thread(gc_heap *heap) : thread_(require(gc_thread_attach(heap))) {}
    ~Thread() { gc_thread_detach(thread_); }
    operator gc_thread *() const { return thread_; }

  private:
    gc_thread *thread_;
};

/* Makes `count` slots outside the heap roots. */
class Roots : detail::Guard {
  public:
    Roots(gc_heap *heap, void *slots, size_t count, uint32_t kind = GC_SLOT_REF)
        : heap_(heap), slots_(slots) {
        check(gc_roots_add_kind(heap, slots, count, kind));
    }
    ~Roots() { gc_roots_remove(heap_, slots_); }

  private:
    gc_heap *heap_;
    void *slots_;
};

/* `Count` root slots on the shadow stack, zero at first. They hold plain references if `T` is a
 * pointer, and values otherwise. */
template <class T, uint32_t Count = 1> class Frame : detail::Guard {
    static_assert(sizeof(T) == sizeof(uint64_t) && std::is_trivially_copyable_v<T>);

  public:
    explicit Frame(gc_thread *thread) : thread_(thread) {
        uint32_t kind = std::is_pointer_v<T> ? GC_SLOT_REF : GC_SLOT_VALUE;
        gc_frame_push(thread, &frame_, slots_, Count, kind);
    }
    ~Frame() { gc_frame_pop(thread_, &frame_); }
    T &operator[](size_t index) { return slots_[index]; }

  private:
    gc_thread *thread_;
    gc_frame frame_;
    T slots_[Count] = {};
};

/* Owns a handle: a root that can be moved into containers. `*handle` is for running threads. */
class Handle {
  public:
    explicit Handle(gc_thread *thread, uint64_t value = 0)
        : thread_(thread), handle_(require(gc_handle_create(thread, value))) {}
    Handle(Handle &&other) noexcept
        : thread_(other.thread_), handle_(std::exchange(other.handle_, nullptr)) {}
    Handle &operator=(Handle other) noexcept {
        std::swap(thread_, other.thread_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Handle() {
        if (handle_) gc_handle_destroy(thread_, handle_);
    }
    gc_handle get() const { return handle_; }
    uint64_t &operator*() const { return *handle_; }

  private:
    gc_thread *thread_;
    gc_handle handle_;
};

/* Keeps an object alive and in place. */
class Pin : detail::Guard {
  public:
    Pin(gc_thread *thread, void *object) : thread_(thread), object_(object) {
        check(gc_pin(thread, object));
    }
    ~Pin() { gc_unpin(thread_, object_); }

  private:
    gc_thread *thread_;
    void *object_;
};

/* A critical section on the object in a root slot, or on the GCLocker if there is no slot. Both
 * ends are safepoints. */
class CriticalSection : detail::Guard {
  public:
    explicit CriticalSection(gc_thread *thread, void *root = nullptr)
        : thread_(thread), object_(gc_jni_critical_enter(thread, root)) {}
    ~CriticalSection() { gc_jni_critical_exit(thread_, object_); }
    template <class T = void> T *object() const { return static_cast<T *>(object_); }

  private:
    gc_thread *thread_;
    void *object_;
};

/* Stops the collections that the host does not ask for. */
class StopCollecting : detail::Guard {
  public:
    explicit StopCollecting(gc_heap *heap) : heap_(heap) { check(gc_heap_stop_collecting(heap)); }
    ~StopCollecting() { gc_heap_restart_collecting(heap_); }

  private:
    gc_heap *heap_;
};

/* The native state, for a host whose references are all in roots: locals keep nothing alive during
 * it. Other hosts use call_native. */
class NativeScope : detail::Guard {
  public:
    explicit NativeScope(gc_thread *thread) : thread_(thread) { check(gc_native_enter(thread)); }
    ~NativeScope() { gc_native_leave(thread_); }

  private:
    gc_thread *thread_;
};

/* gc_call_native for any callable. Its result or exception is passed on. */
template <class F> auto call_native(gc_thread *thread, F &&function) {
    return detail::call_through(gc_call_native, thread, function);
}

/* gc_call_running for any callable. Its result or exception is passed on. */
template <class F> auto call_running(gc_thread *thread, F &&function) {
    return detail::call_through(gc_call_running, thread, function);
}

/* Returns `function()`. If that throws, the thread's state, frames and critical sections are
 * restored before the exception goes on. It is for code without guards, such as C code. */
template <class F> decltype(auto) with_checkpoint(gc_thread *thread, F &&function) {
    gc_checkpoint checkpoint;
    check(gc_checkpoint_save(thread, &checkpoint));
    try {
        return function();
    } catch (...) {
        gc_checkpoint_restore(thread, &checkpoint);
        throw;
    }
}

} // namespace gleaner

#endif
