/* Producers hand batches of messages to consumers, which keep a window of one in eight.
 * Live: (492,000 kept + 64 * 256 queued messages) * (124 bytes on average + a slot) = 64 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

#include <semaphore.h>

enum { WINDOW = 492000, QUEUED_BATCHES = 64, BATCH = 256, KEEP_EVERY = 8, BATCHES = 100000 };

typedef struct {
    OBJECT_HEADER
    Words *body;
    uint64_t sequence;
} Message;

/* A bounded queue between one producer and one consumer. */
typedef struct {
    Refs *ring;
    sem_t vacant, filled;
} Channel;

typedef struct {
    Channel channels[MAX_THREADS / 2];
    Params share;
} Pipeline;

static const Layout message_layout = OBJECT_LAYOUT(Message, offsetof(Message, body));

static void *wait_for(void *semaphore) {
    while (sem_wait(semaphore) != 0) {} /* Boehm's stop signal interrupts the wait. */
    return NULL;
}

static void acquire(Worker *w, sem_t *semaphore) {
    if (sem_trywait(semaphore) != 0) worker_wait(w, wait_for, semaphore);
}

static void produce(Worker *w, Channel *channel, size_t batches) {
    for (size_t sent = 0; sent < batches; sent++) {
        Refs *batch = refs_new(w, BATCH);
        for (size_t i = 0; i < BATCH; i++) {
            Words *body = words_new(w, 4 + random_below(w, 16), sent);
            Message *message = new_object(w, &message_layout);
            message->body = body;
            message->sequence = sent * BATCH + i;
            STORE(w, batch->at[i], message);
        }
        advance(w, 2 * BATCH);
        acquire(w, &channel->vacant);
        STORE(w, channel->ring->at[sent % array_length(channel->ring)], batch);
        sem_post(&channel->filled);
    }
}

static uint64_t message_digest(Worker *w, Message *message) {
    return message->sequence + words_digest(LOAD(w, message->body));
}

static uint64_t consume(Worker *w, Channel *channel, size_t batches, size_t window_length) {
    Refs *window = refs_new(w, window_length);
    uint64_t checksum = 0;
    size_t kept = 0;
    for (size_t received = 0; received < batches; received++) {
        size_t slot = received % array_length(channel->ring);
        acquire(w, &channel->filled);
        Refs *batch = LOAD(w, channel->ring->at[slot]);
        STORE(w, channel->ring->at[slot], NULL);
        sem_post(&channel->vacant);
        for (size_t i = 0; i < BATCH; i++) {
            Message *message = LOAD(w, batch->at[i]);
            checksum = fold(checksum, message_digest(w, message));
            if (i % KEEP_EVERY) continue;
            size_t place = kept++ % window_length;
            Message *oldest = LOAD(w, window->at[place]);
            if (oldest) checksum = fold(checksum, message_digest(w, oldest));
            STORE(w, window->at[place], message);
        }
        advance(w, 2 * BATCH);
    }
    return checksum;
}

static uint64_t run_thread(Worker *w, size_t index, void *context) {
    Pipeline *pipeline = context;
    Channel *channel = &pipeline->channels[index / 2];
    size_t batches = work_count(&pipeline->share, BATCHES);
    if (index % 2) return consume(w, channel, batches, live_count(&pipeline->share, WINDOW));
    produce(w, channel, batches);
    return 0;
}

uint64_t pipeline_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&message_layout);
    size_t pairs = at_least_one(thread_count(params, 4) / 2);
    Pipeline pipeline = {.share = params_share(params, pairs)};
    size_t capacity = live_count(&pipeline.share, QUEUED_BATCHES);
    for (size_t i = 0; i < pairs; i++) {
        pipeline.channels[i].ring = refs_new(w, capacity);
        sem_init(&pipeline.channels[i].vacant, 0, (unsigned)capacity);
        sem_init(&pipeline.channels[i].filled, 0, 0);
    }
    uint64_t checksum = worker_fork(w, 2 * pairs, run_thread, &pipeline);
    for (size_t i = 0; i < pairs; i++) {
        sem_destroy(&pipeline.channels[i].vacant);
        sem_destroy(&pipeline.channels[i].filled);
    }
    return checksum;
}
