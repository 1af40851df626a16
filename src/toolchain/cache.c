// Stores, checks and trims the entries of the build cache. An entry is one file, replaced
// atomically, so any number of processes can share the cache with no lock. It holds a checksum,
// each input's path and stamp, and the output. Entries are spread over sixteen folders, and each
// folder is trimmed alone, which keeps a store quick.
#include "toolchain/cache.h"

#include "binary/reader.h"
#include "support/bits.h"
#include "support/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "warplint cache 2"
#define SUFFIX ".entry"

enum { FOLDERS = 16, FOLDER_LIMIT = CACHE_LIMIT / FOLDERS, MOST_IN_FOLDER = 512 };
enum { LARGEST_HASHED = 1 << 24 };

static Error problem;
static atomic_flag has_problem = ATOMIC_FLAG_INIT; // several threads may be building

void cache_key_add(CacheKey *key, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(key->hash); i++)
        key->hash[i] = bits_hash(text ? text : "", text ? strlen(text) + 1 : 0,
                                 bits_mix(key->hash[i] + i + 1));
}

const char *cache_stamp(Arena *arena, const char *path, bool by_content)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return "absent";
    if (S_ISDIR(status.st_mode))
        return "folder";
    Arena scratch = {0};
    Bytes bytes;
    Error too_large;
    const char *stamp;
    if (by_content && S_ISREG(status.st_mode) &&
        file_read(&scratch, path, LARGEST_HASHED, &bytes, &too_large))
        stamp = arena_format(arena, "content %" PRIx64, bits_hash(bytes.data, bytes.size, 0));
    else
        stamp = arena_format(arena, "size %jd time %jd.%ld %jd.%ld", (intmax_t)status.st_size,
                             (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    arena_free(&scratch);
    return stamp;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// Null if there is no cache.
static const char *cache_folder(Arena *arena)
{
    const char *root = variable("WARPLINT_CACHE");
    if (!root && variable("XDG_CACHE_HOME"))
        root = path_join(arena, variable("XDG_CACHE_HOME"), "warplint");
    if (!root && variable("HOME"))
        root = path_join(arena, variable("HOME"), ".cache/warplint");
    return root && !text_equal(root, "off") ? root : NULL;
}

static const char *entry_path(Arena *arena, const CacheKey *key)
{
    const char *root = cache_folder(arena);
    if (!root)
        return NULL;
    return arena_format(arena, "%s/%x/%016" PRIx64 "%016" PRIx64 SUFFIX, root,
                        (unsigned)(key->hash[0] % FOLDERS), key->hash[0], key->hash[1]);
}

bool cache_load(Arena *arena, const CacheKey *key, CacheEntry *entry)
{
    *entry = (CacheEntry){0};
    const char *path = entry_path(arena, key);
    Bytes bytes;
    Error absent;
    if (!path || !file_read(arena, path, FOLDER_LIMIT, &bytes, &absent))
        return false;
    Reader reader = {bytes};
    uint64_t checksum = reader_number(&reader, sizeof checksum);
    if (checksum != bits_hash(bytes.data + reader.at, bytes.size - reader.at, 0) ||
        !text_equal(reader_string(&reader), FORMAT))
        return false;
    for (const char *input; *(input = reader_string(&reader));) {
        const char *stamp = reader_string(&reader);
        bool by_content = reader_number(&reader, 1);
        if (!text_equal(stamp, cache_stamp(arena, input, by_content)))
            return false;
        ARRAY_PUSH(arena, &entry->inputs, (CacheInput){input, by_content});
    }
    reader_take(&reader, round_up(reader.at, sizeof(uint64_t)) - reader.at);
    entry->output = reader_take(&reader, bytes.size - reader.at);
    utimensat(AT_FDCWD, path, NULL, 0); // it is now the most recently used
    return !reader.failed;
}

typedef struct EntryFile {
    const char *path;
    struct stat status;
} EntryFile;

static int newest_first(const void *a, const void *b)
{
    time_t first = ((const EntryFile *)a)->status.st_mtime;
    time_t second = ((const EntryFile *)b)->status.st_mtime;
    return (first < second) - (first > second);
}

// Removes the oldest entries past the folder's limits. Any other file that the user keeps there
// stays.
static void trim(Arena *arena, const char *folder)
{
    Strings names = folder_names(arena, folder, SIZE_MAX);
    ARRAY(EntryFile) entries = {0};
    ARRAY_EACH (name, &names) {
        EntryFile stored = {path_join(arena, folder, *name)};
        if (text_ends_with(stored.path, SUFFIX) && stat(stored.path, &stored.status) == 0)
            ARRAY_PUSH(arena, &entries, stored);
    }
    ARRAY_SORT(&entries, newest_first);
    uint64_t size = 0;
    for (size_t i = 0; i < entries.count; i++)
        if ((size += entries.items[i].status.st_size) > FOLDER_LIMIT || i >= MOST_IN_FOLDER)
            unlink(entries.items[i].path);
}

static void add_string(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string) + 1);
}

void cache_store(const CacheKey *key, const CacheEntry *entry)
{
    Arena scratch = {0};
    Text text = {&scratch};
    uint64_t checksum = 0;
    text_add_bytes(&text, &checksum, sizeof checksum);
    add_string(&text, FORMAT);
    ARRAY_EACH (input, &entry->inputs) {
        add_string(&text, input->path);
        add_string(&text, cache_stamp(&scratch, input->path, input->by_content));
        text_add_bytes(&text, &input->by_content, 1);
    }
    do // end the inputs, and align the output
        add_string(&text, "");
    while (text.size % sizeof(uint64_t));
    text_add_bytes(&text, entry->output.data, entry->output.size);
    checksum = bits_hash(text.bytes + sizeof checksum, text.size - sizeof checksum, 0);
    memcpy(text.bytes, &checksum, sizeof checksum);

    const char *path = text.size <= FOLDER_LIMIT / 2 ? entry_path(&scratch, key) : NULL;
    Error unwritable;
    if (path && folder_make(path_folder(&scratch, path), &unwritable) &&
        file_write(path, text.bytes, text.size, &unwritable))
        trim(&scratch, path_folder(&scratch, path));
    else if (path && !atomic_flag_test_and_set(&has_problem))
        error_record(&problem, EXIT_DONE,
                     "builds are not being cached: %s; set WARPLINT_CACHE to another folder, or to "
                     "`off`",
                     unwritable.message);
    arena_free(&scratch);
}

const char *cache_problem(void)
{
    return *problem.message ? problem.message : NULL;
}
