// Takes a device's PTX and machine code out of a fatbin. A fatbin is a header and a run of entries,
// each PTX or a cubin for one architecture, and each perhaps compressed. Only the entries that suit
// the device are unpacked.
#include "binary/fatbin.h"

#include "binary/cubin.h"
#include "binary/elf_file.h"
#include "binary/reader.h"
#include "support/text.h"

#include <lz4.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xBA55ED50U
#define WRAPPER_MAGIC 0x466243B1U

enum { HEADER_SIZE = 16, ENTRY_HEADER_SIZE = 64 };
enum { KIND_PTX = 1, KIND_CUBIN = 2 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ONE_ARCHITECTURE = 0x100000 };
// LZ4 cannot pack tighter than this, and no real code does under zstd. It stops a small file from
// claiming a large allocation.
enum { MOST_COMPRESSION = 4096 };

// What a program passes to __cudaRegisterFatBinary.
typedef struct FatbinWrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *units; // in version 2, made by a device link; ended by null
} FatbinWrapper;

typedef struct FatbinEntry {
    unsigned kind, architecture; // a kind of 0 means no entry
    unsigned version;            // 100 times the major, plus the minor
    uint64_t flags, plain_size;
    Bytes payload, options;
} FatbinEntry;

typedef struct FatbinChoice {
    FatbinEntry ptx, cubin;
} FatbinChoice;

static bool read_entry(Reader *reader, FatbinEntry *entry)
{
    Bytes header = reader_take(reader, bytes_number(reader->bytes, reader->at + 4, 4));
    *entry =
        (FatbinEntry){.kind = bytes_number(header, 0, 2),
                      .architecture = bytes_number(header, 28, 4),
                      .version = 100 * bytes_number(header, 26, 2) + bytes_number(header, 24, 2),
                      .flags = bytes_number(header, 40, 8),
                      .plain_size = bytes_number(header, 56, 8),
                      .payload = reader_take(reader, bytes_number(header, 8, 8))};
    if (entry->flags & (FLAG_LZ4 | FLAG_ZSTD))
        entry->payload = bytes_slice(entry->payload, 0, bytes_number(header, 16, 4));
    uint64_t options = bytes_number(header, 20, 4); // where their offset and size are
    if (options)
        entry->options = bytes_slice(header, bytes_number(header, options, 4),
                                     bytes_number(header, options + 4, 4));
    return !reader->failed && header.size >= ENTRY_HEADER_SIZE;
}

// Scores an entry, with 0 for one that is of no use. The driver takes the newest code that the
// device can run; failing that, the PTX of the nearest architecture will do.
static int suitability(const FatbinEntry *entry, unsigned device)
{
    int age = (int)device - (int)(entry->architecture & 0xffff);
    bool runs = entry->flags & FLAG_ONE_ARCHITECTURE ? age == 0
                : entry->kind == KIND_CUBIN          ? cubin_runs_on(entry->architecture, device)
                                                     : age >= 0;
    if (runs)
        return (1 << 18) - age;
    return entry->kind == KIND_PTX ? (1 << 17) - abs(age) : 0;
}

// Reads past one fatbin and its padding, and chooses its best PTX and its best cubin for the
// device.
static bool choose(Reader *reader, unsigned device, FatbinChoice *choice, Error *error)
{
    *choice = (FatbinChoice){0};
    Bytes header = reader_take(reader, HEADER_SIZE);
    if (bytes_number(header, 0, 4) != FATBIN_MAGIC)
        return error_set(error, "not a fatbin");
    if (bytes_number(header, 4, 2) != 1 || bytes_number(header, 6, 2) != HEADER_SIZE)
        return error_set(error, "the fatbin has a format newer than this warplint knows");
    Reader entries = {reader_take(reader, bytes_number(header, 8, 8))};
    if (reader->failed)
        return error_set(error, "the fatbin is cut short");
    for (size_t count = 0; reader_more(&entries); count++) {
        FatbinEntry entry;
        if (count == FATBIN_MOST_ENTRIES)
            return error_set(error, "the fatbin has more than the limit of %zu entries", count);
        if (!read_entry(&entries, &entry))
            return error_set(error, "the fatbin is damaged");
        FatbinEntry *best = entry.kind == KIND_PTX     ? &choice->ptx
                            : entry.kind == KIND_CUBIN ? &choice->cubin
                                                       : NULL;
        if (best && suitability(&entry, device) > (best->kind ? suitability(best, device) : 0))
            *best = entry;
    }
    while (reader_more(reader) && !reader->bytes.data[reader->at])
        reader->at++;
    return true;
}

// The result is a copy, followed by a zero byte.
static bool unpack(Arena *arena, const FatbinEntry *entry, Bytes *plain, Error *error)
{
    Bytes packed = entry->payload;
    bool is_packed = entry->flags & (FLAG_LZ4 | FLAG_ZSTD);
    size_t size = is_packed ? entry->plain_size : packed.size;
    if (size > FATBIN_LIMIT || packed.size > FATBIN_LIMIT)
        return error_set(error, "the fatbin has an entry larger than the limit of %s",
                         text_bytes(arena, FATBIN_LIMIT));
    if (size / MOST_COMPRESSION > packed.size)
        return error_set(error, "the fatbin is damaged");
    char *data = arena_allocate(arena, size + 1, 1, sizeof(uint64_t));
    *plain = (Bytes){data, size};
    if (!is_packed) {
        memcpy(data, packed.data, size);
        return true;
    }
    size_t got = entry->flags & FLAG_ZSTD
                     ? ZSTD_decompress(data, size, packed.data, packed.size)
                     : (size_t)LZ4_decompress_safe(packed.data, data, (int)packed.size, (int)size);
    return got == size || error_set(error, "the fatbin's compressed code is damaged");
}

// `linked`, if not null, is the cubin to use in place of the unit's own.
static bool read_unit(Arena *arena, Reader *reader, unsigned device, const Bytes *linked,
                      DeviceCode *code, Error *error)
{
    FatbinChoice choice;
    Bytes ptx = {0};
    *code = (DeviceCode){.cubin = linked ? *linked : (Bytes){0}};
    if (!choose(reader, device, &choice, error) ||
        (choice.ptx.kind && !unpack(arena, &choice.ptx, &ptx, error)) ||
        (choice.cubin.kind && !linked && !unpack(arena, &choice.cubin, &code->cubin, error)))
        return false;
    code->ptx = ptx.data;
    code->ptx_architecture = choice.ptx.architecture;
    if (choice.ptx.options.size)
        code->ptxas_options = arena_copy(arena, choice.ptx.options.data, choice.ptx.options.size);
    return true;
}

bool fatbin_read(Arena *arena, Bytes bytes, unsigned architecture, DeviceCodes *codes, Error *error)
{
    Reader reader = {bytes};
    do {
        DeviceCode code;
        if (!read_unit(arena, &reader, architecture, NULL, &code, error))
            return false;
        ARRAY_PUSH(arena, codes, code);
    } while (reader_more(&reader));
    return true;
}

bool fatbin_has_ptx(Bytes bytes)
{
    FatbinChoice choice;
    Error ignored;
    for (Reader reader = {bytes}; reader_more(&reader) && choose(&reader, 0, &choice, &ignored);)
        if (choice.ptx.kind)
            return true;
    return false;
}

// A fatbin that the loader has mapped is trusted to state its own size.
static Reader loaded_fatbin(const void *fatbin)
{
    Bytes header = {fatbin, HEADER_SIZE};
    return (Reader){{fatbin, HEADER_SIZE + bytes_number(header, 8, 8)}};
}

bool fatbin_read_registered(Arena *arena, const void *wrapper, unsigned architecture,
                            DeviceCodes *codes, Error *error)
{
    const FatbinWrapper *registered = wrapper;
    if (registered->magic != WRAPPER_MAGIC || !registered->fatbin)
        return error_set(error, "the program registered device code that is not a fatbin");
    DeviceCode whole;
    Reader reader = loaded_fatbin(registered->fatbin);
    if (!read_unit(arena, &reader, architecture, NULL, &whole, error))
        return false;
    size_t before = codes->count;
    bool is_linked = registered->version == 2 && registered->units && !whole.ptx;
    for (size_t i = 0; is_linked && registered->units[i]; i++) {
        DeviceCode unit;
        reader = loaded_fatbin(registered->units[i]);
        if (!read_unit(arena, &reader, architecture, &whole.cubin, &unit, error))
            return false;
        ARRAY_PUSH(arena, codes, unit);
    }
    if (codes->count == before)
        ARRAY_PUSH(arena, codes, whole);
    return true;
}

static unsigned ptx_version(const void *fatbin)
{
    FatbinChoice choice;
    Error ignored;
    Reader reader = loaded_fatbin(fatbin);
    return choose(&reader, 0, &choice, &ignored) ? choice.ptx.version : 0;
}

unsigned fatbin_registered_ptx_version(const void *wrapper)
{
    const FatbinWrapper *registered = wrapper;
    if (registered->magic != WRAPPER_MAGIC || !registered->fatbin)
        return 0;
    unsigned version = ptx_version(registered->fatbin);
    for (size_t i = 0;
         !version && registered->version == 2 && registered->units && registered->units[i]; i++)
        version = ptx_version(registered->units[i]);
    return version;
}

bool fatbin_read_image(Arena *arena, const void *image, unsigned architecture, DeviceCodes *codes,
                       Error *error)
{
    Bytes start = {image, strnlen(image, 4)};
    if (bytes_number(start, 0, 4) == WRAPPER_MAGIC)
        return fatbin_read_registered(arena, image, architecture, codes, error);
    if (bytes_number(start, 0, 4) == FATBIN_MAGIC)
        return fatbin_read(arena, loaded_fatbin(image).bytes, architecture, codes, error);
    DeviceCode code = {0};
    if (elf_file_has_magic(start)) {
        size_t size = elf_file_size(image);
        code.cubin = (Bytes){arena_copy(arena, image, size), size};
    } else {
        code.ptx = arena_string(arena, image);
        code.ptx_architecture = device_code_target(code.ptx, NULL);
    }
    ARRAY_PUSH(arena, codes, code);
    return true;
}

unsigned device_code_target(const char *ptx, char *suffix)
{
    unsigned architecture = 0;
    char *end = "";
    for (const char *at = ptx; !architecture && (at = strstr(at, ".target")); at++) {
        const char *name = at + strlen(".target");
        name += strspn(name, " \t");
        if (text_starts_with(name, "sm_"))
            architecture = strtoul(name + strlen("sm_"), &end, 10);
    }
    if (suffix)
        *suffix = *end == 'a' || *end == 'f' ? *end : 0;
    return architecture;
}
