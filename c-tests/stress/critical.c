/* The threads that hand arrays to native code inside critical sections. */
#include "run.h"

/* The first size is HotSpot's. The second is small enough for a young collection to move. */
static const size_t INPUT_BYTES[] = {128 * 1024, 4 * 1024};
enum { REFILLED_BYTES = 1024 * 1024, ROUNDS_PER_REFILL = 8 };

typedef struct {
    Bytes *input, *output, *refilled;
} Roots;

typedef struct {
    Bytes *input, *output;
    size_t length;
    uint64_t serial;
} Job;

static uint8_t pattern(uint64_t serial, size_t index) { return (serial + index) % 128; }

static void *fill(void *argument) {
    Job *job = argument;
    for (size_t index = 0; index < job->length; index++)
        job->input->at[index] = pattern(job->serial, index);
    return NULL;
}

static void check_filled(const Bytes *array, size_t length, uint64_t serial) {
    for (size_t index = 0; index < length; index++)
        REQUIRE(array->at[index] == pattern(serial, index), "byte %zu of the array at %p changed",
                index, (void *)array);
}

/* Stands in for a compressor: each input byte becomes two hexadecimal digits' values. Short inputs
 * are encoded repeatedly, so that all sections last about as long. */
static void *encode(void *argument) {
    Job *job = argument;
    for (size_t done = 0; done < 2 * INPUT_BYTES[0]; done += job->length)
        for (size_t index = 0; index < job->length; index++) {
            job->output->at[2 * index] = job->input->at[index] >> 4;
            job->output->at[2 * index + 1] = job->input->at[index] & 15;
        }
    return NULL;
}

static void leave(Run *run, gc_thread *thread, Bytes **root, Bytes *entered) {
    REQUIRE(*root == entered, "an array moved from %p to %p inside a critical section",
            (void *)entered, (void *)*root);
    gc_jni_critical_exit(thread, entered);
    run->sections++;
}

/* As in TestExcessGCLockerCollections: two new arrays, in nested sections. */
static void encode_new_arrays(Run *run, gc_thread *thread, Roots *roots, uint64_t serial) {
    Job job = {.length = INPUT_BYTES[serial % 2], .serial = serial};
    job.input = roots->input = allocate(thread, run->bytes, job.length);
    fill(&job);
    roots->output = allocate(thread, run->bytes, 2 * job.length);

    job.input = gc_jni_critical_enter(thread, &roots->input);
    job.output = gc_jni_critical_enter(thread, &roots->output);
    gc_call_native(thread, encode, &job);
    leave(run, thread, &roots->output, job.output);
    leave(run, thread, &roots->input, job.input);

    check_filled(roots->input, job.length, serial);
    const uint8_t *digits = roots->output->at;
    for (size_t index = 0; index < job.length; index++)
        REQUIRE((digits[2 * index] << 4 | digits[2 * index + 1]) == pattern(serial, index),
                "byte %zu written in a critical section was lost", index);
}

/* As in TestGCLocker: one lasting array, filled again and again. */
static void refill(Run *run, gc_thread *thread, Roots *roots, uint64_t serial) {
    Job job = {.length = REFILLED_BYTES, .serial = serial};
    job.input = gc_jni_critical_enter(thread, &roots->refilled);
    gc_call_native(thread, fill, &job);
    leave(run, thread, &roots->refilled, job.input);
    check_filled(roots->refilled, REFILLED_BYTES, serial);
}

void critical_work(Run *run, gc_thread *thread) {
    Roots roots = {0};
    gc_frame frame;
    gc_frame_push(thread, &frame, &roots, 3, GC_SLOT_REF);
    roots.refilled = allocate(thread, run->bytes, REFILLED_BYTES);
    for (uint64_t serial = 0; !run->stopping; serial++) {
        encode_new_arrays(run, thread, &roots, serial);
        if (serial % ROUNDS_PER_REFILL == 0) refill(run, thread, &roots, serial);
    }
    gc_frame_pop(thread, &frame);
}
