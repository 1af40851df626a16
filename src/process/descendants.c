// Finds a process's descendants, by reading the parent of every process from /proc/<id>/stat.
#include "process/descendants.h"

#include "support/bits.h"
#include "support/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Parentage {
    pid_t id, parent;
} Parentage;

// `state` points into a stat file, at the field after the process's name.
static long thread_count(const char *state)
{
    enum { FIELDS_BEFORE = 17 };
    for (int i = 0; i < FIELDS_BEFORE && state; i++)
        state = strchr(state + 1, ' ');
    return state ? strtol(state, NULL, 10) : 0;
}

// The parent of a process that has not ended, or 0. A process whose first thread has ended shows as
// a zombie, though its other threads may still run.
static pid_t living_parent(const char *id)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%s/stat", id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(size, 0)] = 0;
    const char *name_end = strrchr(text, ')'); // "id (name) state parent ..."
    if (!name_end || strlen(name_end) < 5 ||
        (name_end[2] == 'Z' && thread_count(name_end + 2) <= 1))
        return 0;
    return (pid_t)strtol(name_end + 4, NULL, 10);
}

static bool is_among(const ProcessIds *ids, pid_t id)
{
    ARRAY_EACH (each, ids)
        if (*each == id)
            return true;
    return false;
}

ProcessIds descendants_of(Arena *arena, pid_t root, const ProcessIds *spared)
{
    ARRAY(Parentage) all = {0};
    Strings names = folder_names(arena, "/proc", SIZE_MAX);
    ARRAY_EACH (name, &names) {
        pid_t id = (pid_t)strtol(*name, NULL, 10);
        if (id > 0 && !is_among(spared, id))
            ARRAY_PUSH(arena, &all, (Parentage){id, living_parent(*name)});
    }
    ProcessIds found = {0};
    for (size_t i = 0; i <= found.count && i <= all.count; i++)
        ARRAY_EACH (process, &all)
            if (process->parent == (i ? found.items[i - 1] : root))
                ARRAY_PUSH(arena, &found, process->id);
    return found;
}

bool descendants_signal(pid_t root, const ProcessIds *spared, int number)
{
    Arena scratch = {0};
    ProcessIds descendants = descendants_of(&scratch, root, spared);
    ARRAY_EACH (id, &descendants)
        kill(*id, number);
    arena_free(&scratch);
    return descendants.count;
}
