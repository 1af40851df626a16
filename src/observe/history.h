// What is known of the contents of memory, so that a range can be found to hold what it once did.
// There are three ways to tell, each dearer than the last: nothing has written to it since; a
// sketch of a few of its bytes differs; a digest of them all is the same.
#pragma once

#include "observe/buffer_use.h"

typedef struct Histories Histories;
typedef struct BufferHistory BufferHistory;

// A range of one buffer.
typedef struct Area {
    BufferHistory *history;
    Range range;
} Area;

// What an area held at some moment. Each member is zero if it is unknown.
typedef struct Contents {
    uint64_t moment; // counts writes
    uint64_t sketch, digest;
} Contents;

typedef enum Depth { DEPTH_MOMENT, DEPTH_SKETCH, DEPTH_DIGEST } Depth;

// An exposed buffer is one that the host can write to unannounced.
Histories *histories_create(Arena *arena, bool are_all_exposed);
void histories_note_write(Histories *histories, const Buffer *buffer, Range range);
void histories_note_unknown_writes(Histories *histories); // to any buffer
void histories_note_host_code(Histories *histories);      // which may write to exposed buffers
void histories_note_release(Histories *histories, const Buffer *buffer);
uint64_t histories_now(const Histories *histories);
uint64_t histories_last_release(const Histories *histories); // of a buffer that had areas
uint64_t histories_effort(const Histories *histories); // of all looks so far, as bytes digested

// A buffer's writes are followed from its first area on.
Area area_of(Histories *histories, const Buffer *buffer, Range range);
bool area_was_released(Area area, uint64_t since); // if so, nothing else may be asked of it
bool area_is_exposed(Area area);
bool area_is_unchanged(Area area, uint64_t since);
char *area_bytes(Area area);
// Its contents now, to that depth at least. Only what is not known already is read from memory.
Contents area_look(Area area, Depth depth);
// Notes a write that has brought back earlier contents, and updates their moment.
void area_note_restored(Area area, Contents *contents);
