// Rewrites the listings of folders that a trial gets. The kernel lists the real folder, and keeps
// the position in it. Entries that the trial has removed are dropped on the way, and those that it
// has made follow when the kernel has no more. The kernel always has at least "." and "..", so a
// listing that starts again is noticed.
#include "process/sandbox/listing.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

enum { STATUS_LIMIT = 1 << 20, NAME_OFFSET = offsetof(struct dirent64, d_name) };

// The trial's own entries that are still to be listed, for one descriptor of one process.
typedef struct Additions {
    Arena arena;
    Strings names;
} Additions;

static struct {
    Arena arena;
    Map additions;
} listings;

static Additions *additions_of(Arena *arena, pid_t thread, int descriptor)
{
    const char *status = file_read_text(arena, arena_format(arena, "/proc/%d/status", (int)thread),
                                        STATUS_LIMIT, &(Error){0});
    const char *group = status ? strstr(status, "\nTgid:") : NULL;
    long key[] = {group ? strtol(group + strlen("\nTgid:"), NULL, 10) : thread, descriptor};
    void **slot = map_slot(&listings.arena, &listings.additions, key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(&listings.arena, Additions);
}

static size_t entry_size(const char *name)
{
    return round_up(NAME_OFFSET + strlen(name) + 1, sizeof(uint64_t));
}

// Appends an entry, unless the trial has removed it.
static void add_entry(const FileView *view, const ViewPlace *folder, const char *name,
                      struct dirent64 entry, Text *entries)
{
    if (!text_equal(name, ".") && !text_equal(name, "..")) {
        const struct stat *status = &view_child(view, entries->arena, folder, name)->status;
        if (!status->st_mode)
            return;
        entry.d_ino = status->st_ino;
        entry.d_type = IFTODT(status->st_mode);
    }
    entry.d_reclen = (unsigned short)entry_size(name);
    text_add_bytes(entries, &entry, NAME_OFFSET);
    text_add(entries, name);
    text_add_bytes(entries, (char[sizeof(uint64_t)]){0},
                   entry.d_reclen - NAME_OFFSET - strlen(name));
}

// Appends those of the kernel's entries, in the program's buffer, that the trial has not removed.
static bool keep_entries(const FileView *view, const Tracee *tracee, const ViewPlace *folder,
                         size_t size, Text *entries)
{
    char *given = ARENA_ARRAY(entries->arena, char, size + 1);
    if (!tracee_read(tracee, tracee->call.arguments[1], given, size))
        return false;
    struct dirent64 entry = {0};
    for (size_t at = 0; at + NAME_OFFSET < size; at += MAX(entry.d_reclen, NAME_OFFSET)) {
        memcpy(&entry, given + at, NAME_OFFSET);
        add_entry(view, folder, given + at + NAME_OFFSET, entry, entries);
    }
    return true;
}

void listing_finish_getdents(const FileView *view, Arena *arena, const Tracee *tracee, long result)
{
    const uint64_t *arguments = tracee->call.arguments;
    int descriptor = (int)arguments[0];
    Additions *additions = additions_of(arena, tracee->id, descriptor);
    if (result > 0) {
        arena_free(&additions->arena);
        additions->names = (Strings){0};
    }
    const ViewPlace *folder =
        view_find(view, arena, tracee->id, descriptor, "", FOLLOW_ALWAYS).place;
    if (result < 0 || !folder || !(folder->has_copy || folder->is_covered))
        return;
    Text entries = {arena};
    Strings *names = &additions->names;
    if (result > 0) {
        if (!keep_entries(view, tracee, folder, (size_t)result, &entries))
            return;
        *names = view_additions(&additions->arena, folder);
    }
    while (!result && names->count &&
           entries.size + entry_size(names->items[names->count - 1]) <= (unsigned)arguments[2])
        add_entry(view, folder, names->items[--names->count], (struct dirent64){.d_off = INT64_MAX},
                  &entries);
    if (result > 0 && !entries.size) // returning none would mean the end
        tracee_repeat(tracee);
    else if (entries.size)
        tracee_return(tracee, tracee_write(tracee, arguments[1], entries.bytes, entries.size)
                                  ? (long)entries.size
                                  : -EFAULT);
}

void listing_finish_getcwd(const FileView *view, Arena *arena, const Tracee *tracee, long result)
{
    uint64_t buffer = tracee->call.arguments[0];
    const char *path = result > 0 ? tracee_read_path(tracee, arena, buffer) : NULL;
    const char *known = path ? view_known_as(view, path) : NULL;
    if (known && tracee_write(tracee, buffer, known, strlen(known) + 1))
        tracee_return(tracee, (long)strlen(known) + 1);
}
