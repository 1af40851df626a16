// Takes, compares and applies the effect of a launch on memory.
#include "analysis/reuse/effect.h"

#include "support/bits.h"

#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

void effect_note_writes(Histories *histories, const BufferUses *uses)
{
    if (!uses) {
        histories_note_unknown_writes(histories);
        return;
    }
    ARRAY_EACH (use, uses)
        if (range_size(use->ranges[DIRECTION_WRITE]))
            histories_note_write(histories, use->buffer, use->ranges[DIRECTION_WRITE]);
}

static Contents look_within(Area area, uint64_t *allowance)
{
    bool is_affordable = range_size(area.range) <= *allowance;
    *allowance -= is_affordable ? range_size(area.range) : 0;
    return area_look(area, is_affordable ? DEPTH_DIGEST : DEPTH_SKETCH);
}

// Until the launch's writes are noted, the histories still tell what was there before it. Memory
// itself does not, so it is read only afterwards.
MemoryEffect effect_take(Histories *histories, const BufferUses *uses, uint64_t allowance,
                         Keeping *room)
{
    MemoryEffect effect = {histories_now(histories)};
    ARRAY_EACH (use, uses) {
        Area read = area_of(histories, use->buffer, use->ranges[DIRECTION_READ]);
        Area written = {read.history, use->ranges[DIRECTION_WRITE]};
        if (range_size(read.range))
            ARRAY_PUSH(&room->arena, &effect.inputs,
                       (EffectInput){read, area_look(read, DEPTH_MOMENT)});
        if (range_size(written.range))
            ARRAY_PUSH(&room->arena, &effect.outputs,
                       (EffectOutput){written, area_look(written, DEPTH_MOMENT)});
    }
    room->bytes += uses->count * (sizeof(EffectInput) + sizeof(EffectOutput));
    effect_note_writes(histories, uses);
    ARRAY_EACH (input, &effect.inputs)
        if (!input->contents.digest && area_is_unchanged(input->area, effect.moment))
            input->contents = look_within(input->area, &allowance);
    ARRAY_EACH (output, &effect.outputs) {
        output->left = output->found.digest ? area_look(output->area, DEPTH_DIGEST)
                                            : look_within(output->area, &allowance);
        output->is_stale = true;
    }
    return effect;
}

static bool writes_alike(const MemoryEffect *effect, const BufferUses *uses)
{
    size_t writes = 0, known = 0;
    ARRAY_EACH (use, uses) {
        Range written = use->ranges[DIRECTION_WRITE];
        writes += range_size(written) != 0;
        ARRAY_EACH (output, &effect->outputs)
            known += range_equal(output->area.range, written);
    }
    return writes == effect->outputs.count && known == writes;
}

// A kernel with a race may leave other values each time.
bool effect_take_again(MemoryEffect *effect, Histories *histories, const BufferUses *uses)
{
    effect_note_writes(histories, uses);
    if (!writes_alike(effect, uses))
        return false;
    ARRAY_EACH (output, &effect->outputs) {
        Contents left = area_look(output->area, output->left.digest ? DEPTH_DIGEST : DEPTH_SKETCH);
        if (output->left.digest && left.digest != output->left.digest)
            return false;
        output->left = left;
    }
    return true;
}

void effect_look_ahead(const MemoryEffect *effect, Depth depth)
{
    ARRAY_EACH (input, &effect->inputs)
        if (!area_is_unchanged(input->area, input->contents.moment))
            area_look(input->area, depth);
    ARRAY_EACH (output, &effect->outputs)
        if (!area_is_unchanged(output->area, output->left.moment))
            area_look(output->area, depth);
}

// Contents that prove the same are brought up to date, so that the next comparison costs nothing.
static Likeness compare_area(Area area, Contents *was, Depth depth)
{
    if (area_is_unchanged(area, was->moment))
        return LIKE_EXACTLY;
    if (!was->sketch)
        return LIKE_NOT;
    Contents now = area_look(area, was->digest ? depth : MIN(depth, DEPTH_SKETCH));
    if (now.sketch != was->sketch)
        return LIKE_NOT;
    if (!was->digest || !now.digest)
        return was->digest ? LIKE_PROBABLY : LIKE_UNPROVABLY;
    if (now.digest != was->digest)
        return LIKE_NOT;
    *was = now;
    return LIKE_EXACTLY;
}

Likeness effect_compare(MemoryEffect *effect, Depth depth)
{
    Likeness least = LIKE_EXACTLY;
    for (size_t i = 0; least && i < effect->inputs.count; i++) {
        EffectInput *input = &effect->inputs.items[i];
        Likeness own = compare_area(input->area, &input->contents, depth);
        least = MIN(least, own);
    }
    for (size_t i = 0; least && i < effect->outputs.count; i++) {
        EffectOutput *output = &effect->outputs.items[i];
        Likeness left = compare_area(output->area, &output->left, depth), found = LIKE_NOT;
        if ((output->is_stale = left != LIKE_EXACTLY))
            found = compare_area(output->area, &output->found, depth);
        least = MIN(least, MAX(left, found));
    }
    return least;
}

static bool is_an_input(const MemoryEffect *effect, Area area)
{
    ARRAY_EACH (input, &effect->inputs)
        if (range_equal(input->area.range, area.range))
            return true;
    return false;
}

uint64_t effect_effort(const MemoryEffect *effect)
{
    uint64_t bytes = 0;
    ARRAY_EACH (input, &effect->inputs)
        if (!area_is_unchanged(input->area, input->contents.moment))
            bytes += range_size(input->area.range);
    ARRAY_EACH (output, &effect->outputs) {
        if (area_is_unchanged(output->area, output->left.moment))
            continue;
        uint64_t sketch = area_look(output->area, DEPTH_MOMENT).sketch;
        unsigned passes =
            !is_an_input(effect, output->area) + (sketch && sketch != output->left.sketch ? 2 : 0);
        bytes += passes * range_size(output->area.range);
    }
    return bytes;
}

bool effect_was_released(const MemoryEffect *effect)
{
    bool was = false;
    ARRAY_EACH (input, &effect->inputs)
        was |= area_was_released(input->area, effect->moment);
    ARRAY_EACH (output, &effect->outputs)
        was |= area_was_released(output->area, effect->moment);
    return was;
}

static bool wants_saving(const EffectOutput *output)
{
    return !output->saved && output->is_stale && output->found.digest &&
           output->found.digest != output->left.digest;
}

uint64_t effect_unsaved_bytes(const MemoryEffect *effect)
{
    uint64_t bytes = 0;
    ARRAY_EACH (output, &effect->outputs)
        bytes += wants_saving(output) ? round_up(range_size(output->area.range), PAGE_BYTES) : 0;
    return bytes;
}

uint64_t effect_saved_bytes(const MemoryEffect *effect)
{
    uint64_t bytes = 0;
    ARRAY_EACH (output, &effect->outputs)
        bytes += output->saved ? round_up(range_size(output->area.range), PAGE_BYTES) : 0;
    return bytes;
}

// A page that nothing has touched costs no RAM, and stays so unless its bytes differ.
static void copy_differences(char *to, const char *from, uint64_t size)
{
    for (uint64_t part; size; to += part, from += part, size -= part) {
        part = MIN(size, PAGE_BYTES - (uintptr_t)to % PAGE_BYTES);
        if (memcmp(to, from, part) != 0)
            memcpy(to, from, part);
    }
}

// The copies are mapped, so that a lack of memory only has the launch run.
void effect_save(MemoryEffect *effect)
{
    ARRAY_EACH (output, &effect->outputs) {
        if (!wants_saving(output))
            continue;
        uint64_t size = range_size(output->area.range);
        char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy == MAP_FAILED)
            continue;
        const char *bytes = area_bytes(output->area);
        for (uint64_t at = 0; at < size; at += PAGE_BYTES)
            if (!bits_are_zero(bytes + at, MIN(size - at, PAGE_BYTES)))
                memcpy(copy + at, bytes + at, MIN(size - at, PAGE_BYTES));
        output->saved = copy;
    }
}

void effect_drop_saved(MemoryEffect *effect)
{
    ARRAY_EACH (output, &effect->outputs) {
        if (output->saved)
            munmap(output->saved, range_size(output->area.range));
        output->saved = NULL;
    }
}

bool effect_apply(MemoryEffect *effect, bool (*is_host_still)(void))
{
    bool is_exposed = false;
    ARRAY_EACH (output, &effect->outputs) {
        if (output->is_stale && !output->saved)
            return false;
        is_exposed |= output->is_stale && area_is_exposed(output->area);
    }
    if (is_exposed && !(is_host_still && is_host_still()))
        return false;
    ARRAY_EACH (output, &effect->outputs) {
        if (!output->is_stale)
            continue;
        copy_differences(area_bytes(output->area), output->saved, range_size(output->area.range));
        area_note_restored(output->area, &output->left);
    }
    return true;
}
