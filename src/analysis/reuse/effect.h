// A launch's effect on memory: what it read, what it found where it wrote, and what it left there.
//
// An area runs from the lowest byte touched to the highest, and which bytes between were written is
// not known. So the effect recurs if the inputs are the same, and each output is either as the
// launch left it, when there is nothing to do, or as the launch found it, when it can be restored.
#pragma once

#include "observe/history.h"
#include "observe/keeping.h"

typedef struct EffectInput {
    Area area;
    Contents contents;
} EffectInput;

typedef struct EffectOutput {
    Area area;
    Contents found, left;
    char *saved;   // a copy of what was left, or null
    bool is_stale; // at the last comparison, it was not as it was left
} EffectOutput;

typedef struct MemoryEffect {
    uint64_t moment;
    ARRAY(EffectInput) inputs;
    ARRAY(EffectOutput) outputs;
} MemoryEffect;

// How memory compares with what an effect needs.
typedef enum Likeness {
    LIKE_NOT,
    LIKE_UNPROVABLY, // the sketches agree, but the effect lacks a digest
    LIKE_PROBABLY,   // the sketches agree, and digests would tell
    LIKE_EXACTLY,
} Likeness;

// Takes the effect of a launch that has just run, and notes its writes in the histories. Areas are
// digested as far as `allowance` bytes go, and so is any output whose earlier digest is known.
MemoryEffect effect_take(Histories *histories, const BufferUses *uses, uint64_t allowance,
                         Keeping *room);
// For an effect that has recurred by running: false if `uses` shows that it was another after all.
bool effect_take_again(MemoryEffect *effect, Histories *histories, const BufferUses *uses);
void effect_note_writes(Histories *histories, const BufferUses *uses); // null for anywhere
// Before a launch that may have an effect like this one, looks at the areas that have changed.
void effect_look_ahead(const MemoryEffect *effect, Depth depth);

Likeness effect_compare(MemoryEffect *effect, Depth depth);
// The bytes that would be read and written, to digest what has changed and to restore it.
uint64_t effect_effort(const MemoryEffect *effect);
bool effect_was_released(const MemoryEffect *effect); // any of its buffers

// Of the outputs that the launch changed, and of which there is no copy yet.
uint64_t effect_unsaved_bytes(const MemoryEffect *effect);
uint64_t effect_saved_bytes(const MemoryEffect *effect);
void effect_save(MemoryEffect *effect); // just after the launch has run
void effect_drop_saved(MemoryEffect *effect);
// After LIKE_EXACTLY: leaves memory as the launch would. False, with nothing changed, if a copy is
// lacking, or if the host might write to a gap in an output meanwhile.
bool effect_apply(MemoryEffect *effect, bool (*is_host_still)(void));
