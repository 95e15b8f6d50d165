#include "plan.h"

#define FEATURE_NAME(constant, name) name,
static const char *const feature_names[] = {"core", FEATURES(FEATURE_NAME)};

#define NAN_BOX(top) ((uint64_t)(top) << 48)
static const Encoding encodings[] = {
    {"plain", NULL},
    {"low-bit", &(const gc_values){.mask = 1, .pattern = 1, .cleared = 2}},
    {"low-tags", &(const gc_values){.mask = NAN_BOX(0xffff), .low_tags = 0x2b, .cleared = 0x16}},
    {"nan", &(const gc_values){.mask = NAN_BOX(0xfffc),
                               .pattern = NAN_BOX(0xfffc),
                               .cleared = NAN_BOX(0x7ffc)}},
    {"offset", &(const gc_values){.mask = 7, .offset = 8, .cleared = 6}},
    {"nan-offset",
     &(const gc_values){
         .mask = NAN_BOX(0xffff) | 7, .pattern = NAN_BOX(0xfff9), .offset = 8, .cleared = 1}},
};

typedef struct {
    char text[64];
} Setting;

/* Finds the item of a comma-separated list that is `name` or `name=value`. */
static bool find_item(const char *list, const char *name, Setting *value) {
    size_t length = strlen(name);
    for (; list && *list; list += strcspn(list, ","), list += *list == ',') {
        if (strncmp(list, name, length) != 0 || !strchr("=,", list[length])) continue;
        const char *start = list + length + (list[length] == '=');
        snprintf(value->text, sizeof value->text, "%.*s", (int)strcspn(start, ","), start);
        return true;
    }
    return false;
}

static void append_option(Plan *plan, const char *key, const char *value) {
    size_t used = strlen(plan->options);
    if (*value)
        snprintf(plan->options + used, sizeof plan->options - used, "%s%s=%s", used ? "," : "", key,
                 value);
}

/* Copies the overrides that have a value. One without, such as `young=`, only suppresses the seed's
 * choice. */
static void append_overrides(Plan *plan, const char *options) {
    char *copy = strdup(options ? options : ""), *rest = copy;
    for (char *item; (item = strsep(&rest, ",")) && *item;) {
        char *key = strsep(&item, "=");
        append_option(plan, key, item ? item : "");
    }
    free(copy);
}

/* Picks one of the space-separated `choices`, where "-" leaves the option out, unless it is
 * overridden. */
static Setting choose(Plan *plan, const Overrides *overrides, const char *key,
                      const char *choices) {
    Setting setting = {""};
    if (find_item(overrides->options, key, &setting)) return setting;
    Random random = random_for(plan->seed, key, 0);
    for (unsigned seen = 1; *choices; seen++) {
        int length = (int)strcspn(choices, " ");
        if (below(&random, seen) == 0)
            snprintf(setting.text, sizeof setting.text, "%.*s", *choices == '-' ? 0 : length,
                     choices);
        choices += length + (choices[length] == ' ');
    }
    append_option(plan, key, setting.text);
    return setting;
}

static bool is(Setting setting, const char *value) { return strcmp(setting.text, value) == 0; }

static size_t parse_size(Setting setting) {
    char *unit;
    size_t number = strtoull(setting.text, &unit, 10);
    const char *units = "kmg", *found = *unit ? strchr(units, *unit | 0x20) : NULL;
    return found ? number << 10 * (found - units + 1) : number;
}

static void choose_rung(Plan *plan, const Overrides *overrides) {
    Setting mode = choose(
        plan, overrides, "mode",
        "- - - - - - - - generational generational generational generational passive passive "
        "passive concurrent concurrent concurrent concurrent concurrent concurrent epsilon");
    bool passive = is(mode, "passive"), concurrent = is(mode, "concurrent"),
         epsilon = is(mode, "epsilon");
    bool generational = !passive && !concurrent && !epsilon;
    bool fixed = is(choose(plan, overrides, "moving",
                           passive        ? "- off"
                           : generational ? "- - - - - - - on off"
                                          : "-"),
                    "off");
    bool paused = is(
        choose(plan, overrides, "marking", generational ? "- - - concurrent pause" : "-"), "pause");
    plan->collects = !epsilon;
    plan->moving = !fixed && !epsilon;
    plan->barrier = passive || epsilon ? BARRIER_NONE
                    : paused           ? BARRIER_EITHER_SIDE
                                       : BARRIER_BEFORE;
    plan->load_barrier = concurrent;
    plan->conservative_layouts =
        passive && fixed && plan->seed % 3 != 0 && plan->features[FEATURE_AMBIGUOUS];
    plan->revives_guesses =
        plan->conservative_layouts || (plan->features[FEATURE_AMBIGUOUS] && plan->seed % 4 == 0);
    plan->precise = is(choose(plan, overrides, "stacks", "- precise"), "precise");
}

static void choose_sizes(Plan *plan, const Overrides *overrides) {
    const char *heaps =
        plan->threads > 8 ? "8m 16m 32m" : "1m 2m 3m 4m 4m 6m 8m 8m 12m 16m 32m 64m 256m";
    plan->max_heap =
        parse_size(choose(plan, overrides, "max-heap", plan->collects ? heaps : "64m"));
    bool roomy = plan->max_heap >= 8 * MB;
    choose(plan, overrides, "min-heap", roomy ? "- - - 1m 8m" : "- - 1m");
    choose(plan, overrides, "young",
           roomy                 ? "- - - - 256k 1m 2m"
           : plan->max_heap > MB ? "- - - 256k 512k"
                                 : "-");
    Random random = random_for(plan->seed, "ceiling", 0);
    plan->ceiling = plan->max_heap / 100 * ONE_OF(&random, unsigned, 15, 30, 40, 45, 45, 80);
    if (plan->ceiling > 16 * MB) plan->ceiling = 16 * MB;
}

static void choose_tuning(Plan *plan, const Overrides *overrides) {
    choose(plan, overrides, "workers", "- 0 0 0 1 2 2 3 4 8");
    choose(plan, overrides, "heuristics",
           "- - adaptive static compact aggressive aggressive aggressive");
    choose(plan, overrides, "pause-goal", "- - - 1ms 2ms 200ms");
    choose(plan, overrides, "tlab", "- - - - - on off");
    choose(plan, overrides, "stress", "- - - - - - 50 500 5000");
    choose(plan, overrides, "idle", "- - - - 1ms");
    plan->critical_locks = is(choose(plan, overrides, "critical", "- pin lock"), "lock");
    plan->verified = is(choose(plan, overrides, "verify", "on on -"), "on");
    Setting inject =
        choose(plan, overrides, "inject", "- - - - - - - copy copy mmap thread copy+mmap+thread");
    plan->failing_maps = strstr(inject.text, "mmap");
    Setting seed;
    snprintf(seed.text, sizeof seed.text, "%llu", (unsigned long long)plan->seed);
    choose(plan, overrides, "seed", *inject.text ? seed.text : "-");
}

static _Noreturn void refuse(const char *flag, const char *value) {
    fprintf(stderr, "%s %s: unknown name\n", flag, value);
    plan_print_names(stderr);
    exit(2);
}

/* Each seed leaves some features out, since one feature often hides the faults of another. */
static void choose_features(Plan *plan, const char *without) {
    Random random = random_for(plan->seed, "features", 0);
    unsigned percent = ONE_OF(&random, unsigned, 40, 75, 90, 100), unmatched = without != NULL;
    for (const char *at = without; at && *at; at++) unmatched += *at == ',';
    for (Feature feature = FEATURE_CORE + 1; feature < FEATURE_COUNT; feature++) {
        bool refused = find_item(without, feature_names[feature], &(Setting){""});
        plan->features[feature] = chance(&random, percent) && !refused;
        unmatched -= refused;
    }
    plan->features[FEATURE_CORE] = true;
    if (unmatched) refuse("--without", without);
}

static const Encoding *choose_encoding(Random *random, const char *name) {
    if (!name) return &encodings[chance(random, 25) ? 0 : below(random, COUNT_OF(encodings))];
    for (size_t index = 0; index < COUNT_OF(encodings); index++)
        if (strcmp(encodings[index].name, name) == 0) return &encodings[index];
    refuse("--encoding", name);
}

Plan plan_make(uint64_t seed, const Overrides *overrides) {
    Random random = random_for(seed, "host", 0);
    unsigned threads =
        ONE_OF(&random, unsigned, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 8, 17, MAX_THREADS);
    Plan plan = {.seed = seed,
                 .threads = overrides->threads ? overrides->threads : threads,
                 .effort = overrides->effort ? overrides->effort : 100,
                 .encoding = choose_encoding(&random, overrides->encoding)};
    choose_features(&plan, overrides->without);
    choose_rung(&plan, overrides);
    choose_sizes(&plan, overrides);
    choose_tuning(&plan, overrides);
    append_overrides(&plan, overrides->options);
    return plan;
}

void plan_print_names(FILE *out) {
    fprintf(out, "features:");
    for (Feature feature = FEATURE_CORE + 1; feature < FEATURE_COUNT; feature++)
        fprintf(out, " %s", feature_names[feature]);
    fprintf(out, "\nencodings:");
    for (size_t index = 0; index < COUNT_OF(encodings); index++)
        fprintf(out, " %s", encodings[index].name);
    fprintf(out, "\n");
}
