// Learns what the original launch does, and compares other launches with it.
//
// Memory alone cannot show that a launch did its work: the output may have been right already. So
// each span is tried full of zeros, and then full of poison. If the results stay as they were, the
// kernel only writes that span, and the poison stays in the inputs for good.
#include "gpu/replay/rig.h"

#include "process/process.h"

#include <math.h>
#include <string.h>

enum {
    POISON = 0xa5,
    HELPER_BLOCKS = 1024,
    HELPER_THREADS = 256,
    HELPER_BYTES = 16 * HELPER_THREADS
};

static uint32_t helper_blocks(const RigSpan *span)
{
    return MIN(divide_up(span->size, HELPER_BYTES), HELPER_BLOCKS);
}

static void clear_flags(Rig *rig)
{
    CARD_CALL(&rig->card, cuMemsetD8Async, rig->flags, 0, (rig->spans.count + 1) * sizeof(uint32_t),
              rig->card.stream);
}

// For each span, whether the live slab differs from another.
static const uint32_t *compare_with(Rig *rig, Arena *arena, CUdeviceptr slab)
{
    clear_flags(rig);
    for (size_t i = 0; i < rig->spans.count; i++) {
        RigSpan *span = &rig->spans.items[i];
        CUdeviceptr expected = slab + span->offset, actual = rig->live + span->offset;
        CUdeviceptr flag = rig->flags + i * sizeof(uint32_t);
        card_launch(&rig->card, rig->compare, helper_blocks(span), HELPER_THREADS,
                    (void *[]){&expected, &actual, &span->size, &flag});
    }
    uint32_t *differs = ARENA_ARRAY(arena, uint32_t, rig->spans.count);
    card_download(&rig->card, differs, rig->flags, rig->spans.count * sizeof *differs);
    return differs;
}

// Runs a launch on a fresh copy of the inputs. The span `poisoned`, if not null, is first filled
// with `byte`.
static void run_afresh(Rig *rig, const RigLaunch *loaded, const RigSpan *poisoned, uint8_t byte)
{
    rig_copy(rig, rig->live, rig->inputs, 0, rig->size);
    if (poisoned)
        CARD_CALL(&rig->card, cuMemsetD8Async, rig->live + poisoned->offset, byte, poisoned->size,
                  rig->card.stream);
    rig_move_variables(rig, loaded, true);
    rig_launch(rig, loaded);
    rig_move_variables(rig, loaded, false);
    rig->dirty = true;
}

static const void *download(Rig *rig, Arena *arena, CUdeviceptr slab, const RigSpan *span)
{
    char *bytes = ARENA_ARRAY(arena, char, span->size);
    card_download(&rig->card, bytes, slab + span->offset, span->size);
    return bytes;
}

static double span_difference(Rig *rig, const RigSpan *span)
{
    Arena scratch = {0};
    BufferStates buffer = {.before = download(rig, &scratch, rig->inputs, span),
                           .expected = download(rig, &scratch, rig->expected, span),
                           .actual = download(rig, &scratch, rig->live, span),
                           .size = span->size};
    double difference = difference_of_results(buffer, rig->settings->precisions);
    arena_free(&scratch);
    return difference;
}

ReplayResult rig_check(Rig *rig, const RigLaunch *loaded)
{
    const ReplaySettings *settings = rig->settings;
    ReplayResult result = {REPLAY_RIGHT};
    Arena scratch = {0};
    run_afresh(rig, loaded, NULL, 0);
    const uint32_t *differs = compare_with(rig, &scratch, rig->expected);
    for (size_t i = 0; i < rig->spans.count && result.end == REPLAY_RIGHT; i++) {
        const RigSpan *span = &rig->spans.items[i];
        if (!differs[i])
            continue;
        bool may_round = span->may_poison && (settings->lenient || span->unsteady);
        result.value = fmax(result.value, may_round ? span_difference(rig, span) : INFINITY);
        if (result.value <= settings->tolerance)
            continue;
        result.end = REPLAY_WRONG;
        if (span->is_guard)
            error_record(&result.reason, EXIT_CANNOT, "it writes outside the buffers");
        else if (isinf(result.value))
            error_record(&result.reason, EXIT_CANNOT, "its results differ");
        else
            error_record(&result.reason, EXIT_CANNOT, "its results differ by %.2g", result.value);
    }
    arena_free(&scratch);
    return result;
}

// Whether the original's results stay the same with a span full of `byte`. Also tells whether the
// launch wrote to that span.
static bool ignores(Rig *rig, const RigLaunch *original, RigSpan *span, unsigned byte,
                    bool *written)
{
    Arena scratch = {0};
    run_afresh(rig, original, span, byte);
    const uint32_t *differs = compare_with(rig, &scratch, rig->expected);
    bool same = true;
    for (size_t i = 0; i < rig->spans.count; i++)
        same &= !differs[i] || rig->spans.items[i].unsteady || &rig->spans.items[i] == span;
    arena_free(&scratch);

    uint32_t flags[2] = {0};
    CUdeviceptr before = rig->inputs + span->offset, expected = rig->expected + span->offset;
    CUdeviceptr actual = rig->live + span->offset;
    clear_flags(rig);
    card_launch(&rig->card, rig->judge_poison, helper_blocks(span), HELPER_THREADS,
                (void *[]){&before, &expected, &actual, &span->size, &byte, &rig->flags});
    card_download(&rig->card, flags, rig->flags, sizeof flags);
    *written = flags[1];
    return same && !flags[0];
}

// Poisons the inputs of the spans that the original only writes. Zeros are tried first: as indices
// or counts they are harmless, and they show up most spans that are read.
static void find_write_only_spans(Rig *rig, const RigLaunch *original)
{
    SpanUse *use = rig->notes->uses;
    ARRAY(const RigSpan *) write_only = {0};
    ARRAY_EACH (span, &rig->spans) {
        if (!span->may_poison || span->unsteady || use == rig->notes->uses + RIG_MOST_POISONED)
            continue;
        if (*use == SPAN_UNTESTED && !rig->card.failed) {
            bool written = false;
            *use = SPAN_KEPT;
            rig->notes->tests++;
            rig->notes->testing = true;
            if (ignores(rig, original, span, 0, &written) &&
                ignores(rig, original, span, POISON, &written) && written && !rig->card.failed)
                *use = SPAN_WRITE_ONLY;
            rig->notes->testing = rig->card.failed;
        }
        if (*use++ == SPAN_WRITE_ONLY) {
            span->restored = false;
            ARRAY_PUSH(&rig->arena, &write_only, span);
        }
    }
    ARRAY_EACH (span, &write_only)
        CARD_CALL(&rig->card, cuMemsetD8Async, rig->inputs + (*span)->offset, POISON, (*span)->size,
                  rig->card.stream);
}

static void learn_results(Rig *rig, const RigLaunch *original)
{
    run_afresh(rig, original, NULL, 0);
    rig_copy(rig, rig->expected, rig->live, 0, rig->size);
}

// Finds the spans that the original changes, and those that it does not repeat. It runs several
// times, since float atomics round differently from run to run, but not at every run.
static void find_changing_spans(Rig *rig, const RigLaunch *original)
{
    const uint32_t *changed = compare_with(rig, &rig->arena, rig->inputs);
    for (int repeat = 0; repeat < 3; repeat++) {
        run_afresh(rig, original, NULL, 0);
        const uint32_t *differs = compare_with(rig, &rig->arena, rig->expected);
        for (size_t i = 0; i < rig->spans.count; i++) {
            rig->spans.items[i].restored = changed[i];
            rig->spans.items[i].unsteady |= differs[i];
        }
    }
}

static bool set_up(Rig *rig, RigLaunch *original, Error *error)
{
    Card *card = &rig->card;
    CUmodule helpers = NULL;
    if (!card_open(card, rig->settings->helpers, &helpers, error))
        return false;
    rig->evict = card_function(card, helpers, CARD_EVICT_KERNEL);
    rig->compare = card_function(card, helpers, "compare");
    rig->judge_poison = card_function(card, helpers, "judge_poison");
    rig_lay_out(rig);
    rig->flags = card_allocate(card, (rig->spans.count + 1) * sizeof(uint32_t));
    if (rig->settings->cold_caches) {
        rig->evict_size = card_evict_size(card_attribute(card, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
        rig->evict_buffer = card_allocate(card, rig->evict_size);
    }
    return rig_load(rig, &rig->arena, &rig->settings->original, original);
}

bool rig_open(Rig *rig, Error *error)
{
    RigLaunch original;
    if (!set_up(rig, &original, error))
        return false;
    double start = process_clock();
    learn_results(rig, &original);
    find_changing_spans(rig, &original);
    rig->notes->check_seconds = process_clock() - start;
    if (!rig->notes->original_us)
        rig->notes->original_us = rig_time_us(rig, &original);
    find_write_only_spans(rig, &original);
    learn_results(rig, &original);
    ReplayResult again = rig_check(rig, &original);
    if (!rig->card.failed && again.end != REPLAY_RIGHT)
        return error_set(error, "it does not repeat its own results, so no variant can be checked");
    return !rig->card.failed;
}
