// A range is filled by mapping other pages over it: fresh ones for zeros, and for any other value
// private copies of one tile. A copy asks the system which pages of its source were ever touched.
#include "standin/core/sparse.h"

#include "support/bits.h"
#include "support/file.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_TILE = 2 << 20, MOST_TILES = 1024, PAGES_AT_ONCE = 1 << 14, FEW_PAGES = 64 };

static bool map_zeros(char *pages, size_t size)
{
    if (mmap(pages, size, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        return false;
    madvise(pages, size, MADV_NOHUGEPAGE);
    return true;
}

size_t sparse_tile_bytes(size_t size)
{
    return round_up(divide_up(size, MOST_TILES), SMALLEST_TILE);
}

static bool map_tiles(char *pages, size_t size, unsigned char value)
{
    size_t tile = sparse_tile_bytes(size);
    int file = memfd_create("warplint", MFD_CLOEXEC);
    if (file < 0)
        return false;
    char *bytes = file_reserve(file, tile) == 0
                      ? mmap(NULL, tile, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    bool mapped = bytes != MAP_FAILED;
    if (mapped) {
        memset(bytes, value, tile);
        munmap(bytes, tile);
    }
    for (size_t at = 0; mapped && at < size; at += tile)
        mapped = mmap(pages + at, MIN(tile, size - at), PROT_READ | PROT_WRITE,
                      MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE, file, 0) != MAP_FAILED;
    close(file);
    return mapped;
}

bool sparse_fill(char *start, size_t size, unsigned char value)
{
    size_t page = (size_t)getpagesize(), head = MIN(-(uintptr_t)start % page, size);
    size_t whole = (size - head) / page * page;
    if (whole && !(value ? map_tiles(start + head, whole, value) : map_zeros(start + head, whole)))
        return false;
    memset(start, value, head);
    memset(start + head + whole, value, size - head - whole);
    return true;
}

static bool spend(SparseCopy *copy, size_t size)
{
    bool has_enough = copy->most_bytes >= size;
    copy->most_bytes -= has_enough ? size : 0;
    return has_enough;
}

// Reading a page that was never touched takes no RAM, and writing zeros to it would.
static bool clear(SparseCopy *copy, size_t first, size_t end)
{
    size_t page = (size_t)getpagesize();
    if (copy->skips_blanks || (copy->owns_to && end - first > FEW_PAGES * page &&
                               sparse_fill(copy->to + first, end - first, 0)))
        return true;
    for (size_t at = first; at < end; at += page) {
        size_t size = MIN(page, end - at);
        if (!spend(copy, size))
            return false;
        if (!bits_are_zero(copy->to + at, size))
            memset(copy->to + at, 0, size);
    }
    return true;
}

bool sparse_copy(SparseCopy *copy)
{
    size_t page = (size_t)getpagesize(), lead = (uintptr_t)copy->from % page;
    size_t pages = divide_up(lead + copy->size, page), blank_from = 0;
    unsigned char touched[PAGES_AT_ONCE];
    for (size_t number = 0; number < pages; number++) {
        // The program's own pages may be a file's, which hold something before they are touched.
        if (number % PAGES_AT_ONCE == 0 &&
            (!copy->owns_from || mincore((char *)copy->from - lead + number * page,
                                         MIN(pages - number, PAGES_AT_ONCE) * page, touched) != 0))
            memset(touched, 1, sizeof touched);
        if (!(touched[number % PAGES_AT_ONCE] & 1))
            continue;
        size_t first = MAX(number * page, lead) - lead;
        size_t end = MIN((number + 1) * page - lead, copy->size);
        if (!spend(copy, end - first))
            return false;
        if (bits_are_zero(copy->from + first, end - first))
            continue;
        if (!clear(copy, blank_from, first))
            return false;
        memcpy(copy->to + first, copy->from + first, end - first);
        copy->written += end - first;
        blank_from = end;
    }
    return clear(copy, blank_from, copy->size);
}
