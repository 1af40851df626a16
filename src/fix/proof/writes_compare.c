// Reads two records of writes side by side; observe/writes_file.h has their format. Entries with
// equal hashes are passed over, and the values of the others are compared one by one.
#include "fix/proof/writes_compare.h"

#include "observe/writes_file.h"
#include "support/text.h"
#include "support/tolerance.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// The records of one process. Index 0 is the expected run, and 1 the actual one.
typedef struct RecordPair {
    Arena *arena;
    FILE *files[2];
    WritesEntry entries[2];
    WritesDifference *difference;
} RecordPair;

static bool read_page(FILE *file, WritesPage *page)
{
    int kind = fgetc(file);
    memset(page->kinds, kind, WRITES_PAGE);
    return (kind != WRITE_MIXED || fread(page->kinds, WRITES_PAGE, 1, file) == 1) &&
           fread(page->bytes, WRITES_PAGE, 1, file) == 1;
}

// Fails if anything but a floating-point value differs.
static bool compare_pages(WritesPage pages[2], double mean_size, double *largest)
{
    for (unsigned offset = 0, width; offset < WRITES_PAGE; offset += width) {
        // One compiler may store a zero as an integer where the other stores a float.
        uint8_t *kinds[2] = {&pages[0].kinds[offset], &pages[1].kinds[offset]};
        *kinds[0] = *kinds[1] = *kinds[*kinds[1] == WRITE_FLOAT || *kinds[1] == WRITE_DOUBLE];
        double expected, actual;
        width = writes_number(&pages[0], offset, &expected);
        if (width && writes_number(&pages[1], offset, &actual))
            *largest = fmax(*largest, relative_difference(expected, actual, mean_size));
        else if (pages[0].bytes[offset] != pages[1].bytes[offset])
            return false;
        else
            width = 1;
    }
    return true;
}

static bool compare_entries(RecordPair *pair, Error *error)
{
    const WritesEntry *expected = &pair->entries[0], *actual = &pair->entries[1];
    Arena *arena = pair->arena;
    if (expected->launch != actual->launch || expected->buffer != actual->buffer)
        return error_set(error, "writes other buffers");
    if (expected->bytes != actual->bytes)
        return error_set(error, "writes %s bytes of a buffer, not %s",
                         text_count(arena, actual->bytes), text_count(arena, expected->bytes));
    if (expected->place_hash != actual->place_hash)
        return error_set(error, "writes other parts of a buffer");

    WritesDifference *difference = pair->difference;
    bool same = expected->value_hash == actual->value_hash;
    double largest = 0;
    for (uint64_t i = 0; i < expected->kept_pages; i++) {
        WritesPage pages[2];
        if (!read_page(pair->files[0], &pages[0]) || !read_page(pair->files[1], &pages[1]))
            return error_set(error, "was not recorded to its end");
        if (!same && !compare_pages(pages, expected->mean_size, &largest))
            return error_set(error, "writes different integers");
    }
    difference->bytes += expected->bytes;
    difference->identical &= same;
    difference->sampled |= !same && expected->kept_pages < expected->pages;
    if (largest > difference->largest || (!same && !difference->kernel)) {
        difference->largest = largest;
        difference->kernel = arena_string(arena, expected->kernel);
    }
    return true;
}

static bool compare_files(RecordPair *pair, Error *error)
{
    WritesEntry *entries = pair->entries;
    for (;;) {
        bool has[2];
        for (int i = 0; i < 2; i++)
            has[i] =
                pair->files[i] && fread(&entries[i], sizeof entries[i], 1, pair->files[i]) == 1;
        if (!has[0] && !has[1])
            return true;
        // If the entries are of different launches, the earlier is one that the other run lacks.
        int odd = !has[0] || (has[1] && entries[1].launch < entries[0].launch);
        bool paired = has[0] && has[1] && entries[0].launch == entries[1].launch;
        if (paired ? compare_entries(pair, error)
                   : error_set(error, odd ? "writes more" : "leaves a buffer unwritten"))
            continue;
        return error_set(error, "launch %llu (`%s`) %s", (unsigned long long)entries[odd].launch,
                         entries[odd].kernel, error->message);
    }
}

bool writes_compare(Arena *arena, const char *expected, const char *actual,
                    WritesDifference *difference, Error *error)
{
    *difference = (WritesDifference){.identical = true};
    bool alike = true, more = true;
    for (unsigned process = 0; alike && more; process++) {
        RecordPair pair = {arena,
                           {fopen(arena_format(arena, WRITES_FILE, expected, process), "re"),
                            fopen(arena_format(arena, WRITES_FILE, actual, process), "re")},
                           .difference = difference};
        more = pair.files[0] || pair.files[1];
        alike = compare_files(&pair, error);
        for (int i = 0; i < 2; i++)
            if (pair.files[i])
                fclose(pair.files[i]);
    }
    difference->identical &= alike;
    return alike;
}
