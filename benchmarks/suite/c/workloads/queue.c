/* A first-in, first-out window of 1 KiB messages: the oldest object is always the next to die.
 * Live: 201,600 messages * (1,032 bytes + a slot) = 200 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { WINDOW = 201600, MESSAGE_WORDS = 128, MESSAGES = 5000000 };

uint64_t queue_run(Worker *w, const Params *params) {
    arrays_register();
    size_t length = live_count(params, WINDOW);
    size_t messages = length + work_count(params, MESSAGES);
    Refs *window = refs_new(w, length);
    uint64_t checksum = 0;
    for (size_t sequence = 0; sequence < messages; sequence++) {
        size_t slot = sequence % length;
        Words *oldest = LOAD(w, window->at[slot]);
        if (oldest) checksum = fold(checksum, words_digest(oldest));
        Words *message = new_array(w, &words_layout, MESSAGE_WORDS);
        for (size_t i = 0; i < MESSAGE_WORDS; i++) message->at[i] = sequence;
        STORE(w, window->at[slot], message);
        advance(w, 32);
    }
    return checksum;
}
