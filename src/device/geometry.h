// The sizes in which a GPU's memories move data. They are the same on every card that the model
// covers, and are the only figures of a card that are fixed at compile time and not read from its
// device file. That is for speed: the counting of each access shifts and masks by them, keeps a
// line's words in the bits of one integer, and remembers costs from one device to the next.
#pragma once

enum {
    SECTOR_BYTES = 32, // the least that moves between L1 and L2
    LINE_BYTES = 128,  // what one tag of L1 or L2 covers
    SECTORS_PER_LINE = LINE_BYTES / SECTOR_BYTES,
    FETCH_SECTORS = 2,  // DRAM delivers sectors in aligned pairs
    SLICE_SECTORS = 16, // neighbouring sectors that one slice of L2 serves
    TAGS_PER_CYCLE = 4, // lines that L1 looks up in one pass

    BANK_COUNT = 32,          // of shared memory, which L1 uses for its data too
    BANK_BYTES = 4,           // a "word"
    WIDEST_ACCESS_BYTES = 16, // that one lane loads or stores in an ordinary instruction

    CONSTANT_LINE_BYTES = 64, // of the first-level constant cache
    CONSTANT_HOT_LINES = 4,   // a constant load of no more lines than this is taken to hit
};

_Static_assert(LINE_BYTES == BANK_COUNT * BANK_BYTES, "a line is one row of the banks");
_Static_assert(BANK_COUNT == 32 && SECTORS_PER_LINE == 4 && FETCH_SECTORS == 2,
               "masks of a line's words and sectors are written for these sizes");
