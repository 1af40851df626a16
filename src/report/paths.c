// Rewrites a report's paths as text alone, since the files may be on another machine.
#include "report/paths.h"

#include "support/file.h"

#include <string.h>

// Without "." and "..", and from `base` if it lies below that.
static const char *relocate(Arena *arena, const char *directory, const char *file, const char *base)
{
    Strings parts = text_split(arena, path_join(arena, directory, file), '/');
    Strings kept = {0};
    ARRAY_EACH (part, &parts)
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (**part && !text_equal(*part, "."))
            ARRAY_PUSH(arena, &kept, *part);
    const char *path = arena_format(arena, "/%s", text_join(arena, &kept, "/"));
    size_t size = strlen(base);
    return size > 1 && text_starts_with(path, base) && path[size] == '/' ? path + size + 1 : path;
}

const char *report_project_path(Arena *arena, const Report *report, const char *file)
{
    return file ? relocate(arena, report->directory, file, report->root) : NULL;
}

const char *report_local_path(Arena *arena, const Report *report, const char *file)
{
    return relocate(arena, report->directory, file, report->directory);
}

typedef struct Move {
    Arena *arena;
    const char *from, *to;
    Map moved;
} Move;

static void move_location(Move *move, Location *at)
{
    if (!at->file)
        return;
    void **slot = map_slot(move->arena, &move->moved, at->file, strlen(at->file));
    if (!*slot)
        *slot = (void *)relocate(move->arena, move->from, at->file, move->to);
    at->file = *slot;
}

void report_move(Arena *arena, Report *report, const char *directory)
{
    Move move = {arena, report->directory, directory};
    ARRAY_EACH (kernel, &report->kernels) {
        move_location(&move, &kernel->at);
        ARRAY_EACH (line, &kernel->lines)
            move_location(&move, &line->at);
    }
    ARRAY_EACH (finding, &report->findings) {
        move_location(&move, &finding->at);
        move_location(&move, &finding->launched_at);
        ARRAY_EACH (also, &finding->also)
            move_location(&move, also);
        ARRAY_EACH (line, &finding->written)
            move_location(&move, line);
    }
    ARRAY_EACH (entry, &report->devices)
        ARRAY_EACH (loop, &entry->loops)
            move_location(&move, &loop->at);
    ARRAY_EACH (timeline, &report->timelines)
        ARRAY_EACH (span, &timeline->spans)
            move_location(&move, &span->at);
    ARRAY_EACH (ignore, &report->ignored)
        move_location(&move, &ignore->at);
    ARRAY_EACH (excerpt, &report->excerpts)
        move_location(&move, &excerpt->at);
    if (report->subject_file)
        report->subject_file = relocate(arena, move.from, report->subject_file, directory);
    report->directory = directory;
}
