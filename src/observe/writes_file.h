// The record that writes.c makes and fix/proof/writes_compare.c reads. It lasts for one run of
// warplint. Each process has a file of entries, one for each buffer that a launch wrote. An entry
// is followed by the pages that were kept of it, each a kind for every byte (or one kind, if they
// are alike) and then its bytes.
#pragma once

#include <stdint.h>

#define WRITES_FILE "%s/writes-%u" // the folder, and the process's number from 0

enum { WRITES_PAGE = 1024 };

// What the last store to a byte took it to be part of.
typedef enum WriteKind {
    WRITE_NONE,
    WRITE_INTEGER,
    WRITE_INTEGER_64, // or a pointer
    WRITE_FLOAT,
    WRITE_DOUBLE,
    WRITE_BITS_32, // untyped, so perhaps a float
    WRITE_BITS_64,
    WRITE_MIXED, // for a page: a kind for each byte follows
} WriteKind;

typedef struct WritesEntry {
    uint64_t launch; // from 1
    char kernel[64];
    uint64_t buffer; // in order of first being written, so that host allocations do not count
    uint64_t bytes, place_hash, value_hash;
    double mean_size; // of its floating-point values
    uint64_t pages, kept_pages;
} WritesEntry;

typedef struct WritesPage {
    uint8_t kinds[WRITES_PAGE];
    uint8_t bytes[WRITES_PAGE]; // zero where nothing was written
} WritesPage;

// The width of the number at an offset, or 0 if no float or double starts there.
unsigned writes_number(const WritesPage *page, unsigned offset, double *number);
