/* A store of JSON-like documents. Most new ones are read once and dropped; some replace a stored
 * one, and some are grafted into one.
 * Live: 13,720 documents * (7,328 bytes on average + a slot) = 96 MiB. With 4 children on average,
 * a leaf is 59 bytes, an object 192 + its children, and an array 72 + its children. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { DOCUMENTS = 13720, DEPTH = 3, REQUESTS = 120000 };

typedef struct {
    ARRAY_HEADER
    uint8_t at[];
} Text;

typedef enum { JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } Kind;

typedef struct {
    OBJECT_HEADER
    void *content; /* A string's Text, or the Refs of an array's or object's children. */
    Refs *names;   /* An object's member names. */
    Kind kind;
    uint32_t number;
} Json;

static const Layout text_layout = ARRAY_LAYOUT(Text, uint8_t, false);
static const Layout json_layout =
    OBJECT_LAYOUT(Json, offsetof(Json, content), offsetof(Json, names));

static Text *random_text(Worker *w, size_t shortest, size_t spread) {
    size_t length = shortest + random_below(w, spread);
    size_t first = random_below(w, 64);
    Text *text = new_array(w, &text_layout, length);
    for (size_t i = 0; i < length; i++) text->at[i] = (uint8_t)(' ' + first + i % 32);
    return text;
}

static Json *json_new(Worker *w, Kind kind, void *content, Refs *names) {
    Json *json = new_object(w, &json_layout);
    json->kind = kind;
    json->content = content;
    json->names = names;
    return json;
}

static Json *generate(Worker *w, int depth) {
    if (depth == 0) {
        if (random_below(w, 4)) return json_new(w, JSON_STRING, random_text(w, 9, 32), NULL);
        Json *json = json_new(w, JSON_NUMBER, NULL, NULL);
        json->number = (uint32_t)random_below(w, 1000000);
        return json;
    }
    size_t count = 2 + random_below(w, 5);
    Refs *children = refs_new(w, count);
    Refs *names = depth % 2 ? refs_new(w, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (names) STORE(w, names->at[i], random_text(w, 1, 16));
        STORE(w, children->at[i], generate(w, depth - 1));
    }
    advance(w, 3 * count);
    return json_new(w, names ? JSON_OBJECT : JSON_ARRAY, children, names);
}

static uint64_t text_digest(const Text *text) {
    size_t length = array_length(text);
    return fold(length, text->at[length - 1]);
}

static uint64_t digest(Worker *w, Json *json) {
    if (json->kind == JSON_NUMBER) return json->number;
    if (json->kind == JSON_STRING) return text_digest(LOAD(w, json->content));
    Refs *children = LOAD(w, json->content), *names = LOAD(w, json->names);
    uint64_t checksum = 0;
    for (size_t i = 0; i < array_length(children); i++) {
        if (names) checksum = fold(checksum, text_digest(LOAD(w, names->at[i])));
        checksum = fold(checksum, digest(w, LOAD(w, children->at[i])));
    }
    return checksum;
}

static void graft(Worker *w, Json *into, Json *from) {
    Refs *targets = LOAD(w, into->content), *sources = LOAD(w, from->content);
    size_t index = random_below(w, array_length(targets));
    STORE(w, targets->at[index], LOAD(w, sources->at[0]));
}

uint64_t json_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&text_layout);
    layout_register(&json_layout);
    size_t documents = live_count(params, DOCUMENTS);
    Refs *store = refs_new(w, documents);
    for (size_t i = 0; i < documents; i++) STORE(w, store->at[i], generate(w, DEPTH));
    uint64_t checksum = 0;
    for (size_t left = work_count(params, REQUESTS); left > 0; left--) {
        Json *request = generate(w, DEPTH);
        size_t index = random_below(w, documents);
        Json *stored = LOAD(w, store->at[index]);
        checksum = fold(checksum, digest(w, left % 4 ? request : stored));
        if (left % 4 == 0) STORE(w, store->at[index], request);
        if (left % 4 == 1) graft(w, stored, request);
    }
    return checksum;
}
