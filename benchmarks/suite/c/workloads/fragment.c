/* Phases of growing object sizes. Each leaves sparse survivors, whose holes are too small for the
 * next phase, while large arrays ask for contiguous room.
 * Live: a batch of 96 MiB + 7 earlier phases * 6 MiB + 3 arrays * 4 MiB = 150 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { BATCH_BYTES = 96 << 20, SMALLEST_WORDS = 4, SIZES = 8, SURVIVAL = 16, PHASES = 32 };
enum { LARGE_ARRAYS = 3, LARGE_WORDS = 1 << 19 };

/* Replaces the survivors in `slot`. Out of line, so that the batch dies on return. */
__attribute__((noinline)) static void run_phase(Worker *w, Refs *survivors, size_t slot,
                                                size_t batch_bytes) {
    size_t words = (size_t)SMALLEST_WORDS << slot;
    size_t groups = at_least_one(batch_bytes / ((words + 1) * 8) / SURVIVAL);
    STORE(w, survivors->at[slot], NULL);
    Refs *batch = refs_new(w, groups * SURVIVAL);
    for (size_t i = 0; i < groups * SURVIVAL; i++) {
        STORE(w, batch->at[i], words_new(w, words - 1, i));
        advance(w, words / 4);
    }
    Refs *kept = refs_new(w, groups);
    for (size_t i = 0; i < groups; i++) {
        size_t chosen = i * SURVIVAL + random_below(w, SURVIVAL);
        STORE(w, kept->at[i], LOAD(w, batch->at[chosen]));
        advance(w, 1);
    }
    STORE(w, survivors->at[slot], kept);
}

static uint64_t digest_all(Worker *w, Refs *arrays, uint64_t checksum) {
    for (size_t i = 0; arrays && i < array_length(arrays); i++) {
        checksum = fold(checksum, words_digest(LOAD(w, arrays->at[i])));
        advance(w, 1);
    }
    return checksum;
}

uint64_t fragment_run(Worker *w, const Params *params) {
    arrays_register();
    Refs *survivors = refs_new(w, SIZES), *large = refs_new(w, LARGE_ARRAYS);
    size_t phases = at_least_one(PHASES * params->work);
    uint64_t checksum = 0;
    for (size_t phase = 0; phase < phases; phase++) {
        for (size_t i = 0; i < LARGE_ARRAYS; i++) {
            STORE(w, large->at[i], NULL);
            STORE(w, large->at[i], words_new(w, live_count(params, LARGE_WORDS), phase));
            worker_sample(w);
        }
        run_phase(w, survivors, phase % SIZES, live_count(params, BATCH_BYTES));
        /* The survivors that are about to go have been through the most collections. */
        checksum = digest_all(w, LOAD(w, survivors->at[(phase + 1) % SIZES]), checksum);
        checksum = digest_all(w, large, checksum);
    }
    return checksum;
}
