// `warplint probe`: measures the GPU at hand, prints the tables and writes its device file.
#include "gpu/probe.h"
#include "cli/commands.h"
#include "cli/output.h"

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
    bool is_piped = text_equal(options->output, "-"); // then the tables make way for the file
    if (!probe_run(arena, &probe, error) ||
        !output_print(is_piped ? stderr : stdout, probe_text(arena, &probe), error))
        return false;
    const DeviceFile *file = probe_device(arena, &probe, error);
    if (!file)
        return false;
    const char *text = device_file_text(arena, file);
    if (is_piped)
        return output_print(stdout, text, error);
    const char *path = options->output ? options->output : unused_path(arena, file->device.name);
    return file_write(path, text, strlen(text), error) &&
           output_print(
               stdout,
               arena_format(arena,
                            "\nWrote %s. Model this GPU on any machine with `--device %s`.\n", path,
                            path),
               error);
}
