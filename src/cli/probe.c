// `warplint probe`: measures the GPU at hand, prints the tables and writes its device file.
#include "gpu/probe.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

// Only -o may replace a file.
static const char *unused_path(Arena *arena, const char *name)
{
    const char *path = arena_format(arena, "%s.json", name);
    for (unsigned number = 2; file_exists(path); number++)
        path = arena_format(arena, "%s-%u.json", name, number);
    return path;
}

bool command_probe(Arena *arena, const Options *options, Error *error)
{
    Probe probe;
    if (!probe_run(arena, &probe, error))
        return false;
    fputs(probe_text(arena, &probe), stdout);
    const DeviceFile *file = probe_device(arena, &probe, error);
    if (!file)
        return false;
    const char *path = options->output ? options->output : unused_path(arena, file->device.name);
    const char *text = device_file_text(arena, file);
    if (!file_write(path, text, strlen(text), error))
        return false;
    printf("\nWrote %s. Model this GPU on any machine with `--device %s`.\n", path, path);
    return true;
}
