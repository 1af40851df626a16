// The JSON form of a captured launch, and the store of its bytes.
#include "gpu/capture.h"

#include <cuda.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const JsonField region_fields[] = {
    JSON_FIELD(CaptureRegion, address),
    JSON_FIELD(CaptureRegion, size),
    JSON_FIELD(CaptureRegion, kind),
    JSON_FIELD(CaptureRegion, variable),
    JSON_FIELD(CaptureRegion, holds_pointers),
    JSON_LIST(CaptureRegion, pieces),
    {0},
};

static const JsonField texture_fields[] = {
    JSON_FIELD(CaptureTexture, offset),
    JSON_FIELD(CaptureTexture, resource_type),
    JSON_FIELD(CaptureTexture, format),
    JSON_FIELD(CaptureTexture, channels),
    JSON_FIELD(CaptureTexture, array_flags),
    JSON_FIELD(CaptureTexture, width),
    JSON_FIELD(CaptureTexture, height),
    JSON_FIELD(CaptureTexture, depth),
    JSON_FIELD(CaptureTexture, row_bytes),
    JSON_FIXED(CaptureTexture, address_modes),
    JSON_FIELD(CaptureTexture, filter_mode),
    JSON_FIELD(CaptureTexture, flags),
    JSON_FIXED(CaptureTexture, border),
    JSON_FIELD(CaptureTexture, texels, .fields = region_fields),
    {0},
};

static const JsonField unit_fields[] = {
    JSON_FIELD(CaptureUnit, ptx),
    JSON_FIELD(CaptureUnit, cubin),
    JSON_FIELD(CaptureUnit, ptx_architecture),
    JSON_FIELD(CaptureUnit, ptxas_options),
    {0},
};

const JsonField capture_fields[] = {
    JSON_FIELD(Capture, symbol, .required = true),
    JSON_FIELD(Capture, grid, .fields = json_dim3_fields),
    JSON_FIELD(Capture, block, .fields = json_dim3_fields),
    JSON_FIELD(Capture, dynamic_shared),
    JSON_FIELD(Capture, cooperative),
    JSON_FIELD(Capture, needs_compiling),
    JSON_FIELD(Capture, missing),
    JSON_LIST(Capture, units, .fields = unit_fields),
    JSON_LIST(Capture, parameters),
    JSON_LIST(Capture, parameter_offsets),
    JSON_LIST(Capture, regions, .fields = region_fields),
    JSON_LIST(Capture, textures, .fields = texture_fields),
    {0},
};

static const char *piece_path(char path[PATH_MAX], const char *store, Piece piece)
{
    snprintf(path, PATH_MAX, "%s/%016" PRIx64, store, piece);
    return path;
}

// Hashes a piece. The program waits while gigabytes pass through here, so four words are mixed at
// once.
static Piece name_piece(const char *bytes, size_t size)
{
    uint64_t lanes[4] = {1, 2, 3, 4}, words[4];
    size_t at = 0;
    for (; at + sizeof words <= size; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = bits_mix(lanes[i] ^ words[i]);
    }
    return bits_hash(lanes, sizeof lanes, bits_hash(bytes + at, size - at, size)) | 1;
}

bool capture_store(const char *store, const void *bytes, size_t size, Piece *piece, Error *error)
{
    const char *next = bytes;
    *piece = 0;
    if (bits_are_zero(next, size))
        return true;
    *piece = name_piece(bytes, size);
    char path[PATH_MAX];
    // Not file_write: scratch data need not wait for the disk, and a reader checks the size.
    int file = open(piece_path(path, store, *piece), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno == EEXIST ||
               error_set(error, "cannot write in %s: %s", store, strerror(errno));
    for (ssize_t written = 0; size && (written >= 0 || errno == EINTR);) {
        written = write(file, next, size);
        next += MAX(written, 0);
        size -= MAX(written, 0);
    }
    if (size) {
        error_record(error, EXIT_CANNOT, "cannot write in %s: %s", store, strerror(errno));
        unlink(path);
    }
    close(file);
    return !size;
}

static bool read_piece(Arena *arena, const char *store, Piece piece, Bytes *bytes, Error *error)
{
    char path[PATH_MAX];
    return !piece || file_read(arena, piece_path(path, store, piece), FATBIN_LIMIT, bytes, error);
}

bool capture_load_code(Arena *arena, const Capture *capture, DeviceCodes *codes, Error *error)
{
    ARRAY_EACH (unit, &capture->units) {
        Bytes ptx = {0}, cubin = {0};
        if (!read_piece(arena, capture->store, unit->ptx, &ptx, error) ||
            !read_piece(arena, capture->store, unit->cubin, &cubin, error))
            return false;
        ARRAY_PUSH(arena, codes,
                   (DeviceCode){ptx.data, unit->ptx_architecture, unit->ptxas_options, cubin});
    }
    return true;
}

uint8_t *capture_copy_parameters(Arena *arena, const Capture *capture)
{
    size_t size = capture->parameters.count;
    uint8_t *copy = arena_allocate(arena, size + 1, 1, _Alignof(max_align_t));
    return size ? memcpy(copy, capture->parameters.items, size) : copy;
}

static bool map_piece(const char *store, Piece piece, char *at, size_t size)
{
    char path[PATH_MAX];
    int file = open(piece_path(path, store, piece), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    bool mapped = !fstat(file, &status) && (size_t)status.st_size == size &&
                  mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) == at;
    close(file);
    return mapped;
}

void *capture_map(const Capture *capture, const CaptureRegion *region, Error *error)
{
    char *bytes = mmap(NULL, region->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        error_record(error, EXIT_CANNOT, "cannot map its memory: %s", strerror(errno));
        return NULL;
    }
    for (size_t i = 0, at = 0; at < region->size; i++, at += CAPTURE_PIECE_BYTES) {
        size_t size = MIN(region->size - at, CAPTURE_PIECE_BYTES);
        if (i < region->pieces.count &&
            (!region->pieces.items[i] ||
             map_piece(capture->store, region->pieces.items[i], bytes + at, size)))
            continue;
        error_record(error, EXIT_CANNOT, "its memory was not saved whole");
        capture_unmap(region, bytes);
        return NULL;
    }
    return bytes;
}

void capture_unmap(const CaptureRegion *region, void *bytes)
{
    munmap(bytes, region->size);
}

const CaptureRegion *capture_find(const Capture *capture, uint64_t address)
{
    const CaptureRegion *ending = NULL;
    ARRAY_EACH (region, &capture->regions) {
        if (address - region->address < region->size)
            return region;
        if (address - region->address == region->size)
            ending = region;
    }
    return ending;
}

void capture_relocate(const Capture *capture, const uint64_t *moved, void *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (char *)bytes + at, sizeof word);
        const CaptureRegion *region = capture_find(capture, word);
        if (region) {
            word += moved[region - capture->regions.items] - region->address;
            memcpy((char *)bytes + at, &word, sizeof word);
        }
    }
}

unsigned capture_channel_bytes(uint32_t format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4;
    default: return 0;
    }
}
