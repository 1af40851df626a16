// The search for the best variant of a launch. A *knob* is one thing that can be changed, such as
// the block, and a variant is one choice for each knob. The search knows nothing of GPUs: its
// subject builds, checks and measures the variants.
#pragma once

#include "gpu/statistics.h"
#include "support/array.h"

#include <stdint.h>

enum { SEARCH_MOST_KNOBS = 16, SEARCH_MOST_CHOICES = 255, SEARCH_MOST_VARIANTS = 1 << 16 };

// Choice 0 of each knob is the program as it is.
typedef struct Variant {
    uint8_t choices[SEARCH_MOST_KNOBS];
} Variant;

// X(constant, name in reports). Those before OUTCOME_UNBUILT ran on the GPU.
#define OUTCOMES(X)                                                             \
    X(RIGHT, "right")                                                           \
    X(WRONG, "wrong")                                                           \
    X(FAULTED, "faulted")                                                       \
    X(HUNG, "hung")                                                             \
    X(UNBUILT, "unbuilt") /* or it cannot be launched */                        \
    X(SAME, "same")       /* machine code and launch as an earlier variant's */ \
    X(PRUNED, "pruned")   /* by the time model */

typedef enum Outcome {
#define X(constant, name) OUTCOME_##constant,
    OUTCOMES(X)
#undef X
        OUTCOME_COUNT
} Outcome;

extern const char *const outcome_names[OUTCOME_COUNT];

// What is known of one variant.
typedef struct Attempt {
    Variant variant;
    Outcome outcome;
    const char *reason;  // why it failed, if it did
    uint64_t identity;   // equal for variants that the GPU cannot tell apart
    double estimated_us; // 0 if the model cannot say
    double cost;         // what is to be least: microseconds, or joules
    double difference;   // the largest from the original's results
} Attempt;

typedef struct SearchSubject {
    void *context;
    size_t knob_count;
    uint8_t choice_counts[SEARCH_MOST_KNOBS];
    // Builds variants, with no use of the GPU. Gives each its identity and estimate, or
    // OUTCOME_UNBUILT.
    void (*build)(void *context, Attempt **attempts, size_t count);
    // Runs a variant, and gives it its outcome; if that is right, also its cost.
    void (*try)(void *context, Attempt *attempt);
    // One more sample of the cost of a right variant; 0 if it fails after all.
    double (*sample)(void *context, const Variant *variant);
    double (*budget_used)(void *context); // as a fraction
} SearchSubject;

typedef struct SearchSettings {
    bool exhaustive;
    size_t rounds;      // samples of each finalist: 5 to STATISTICS_MOST_SAMPLES
    double trial_share; // of the budget; the rest is for the finalists
    double margin; // a variant estimated this many times as slow as the best so far is not tried
} SearchSettings;

typedef struct SearchResult {
    ARRAY(Attempt *) attempts; // the first is the original
    size_t trials;             // how many attempts ran on the GPU
    bool cut_short;            // by the budget
    const Attempt *best;       // the original, unless another beats it by more than the noise
    Contrast contrast;         // of the original and the best
} SearchResult;

uint64_t search_space_size(const SearchSubject *subject); // no more than UINT32_MAX
// Yields false if the original itself fails; the first attempt then says why.
bool search_run(Arena *arena, const SearchSubject *subject, SearchSettings settings,
                SearchResult *result);
