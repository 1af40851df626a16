// Writes a command's results. Destinations are checked before the work, so that a long run is not
// wasted and no input is overwritten.
#include "cli/output.h"

#include "report/filter.h"
#include "support/file.h"
#include "support/file_kind.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *output_stream(const Options *options)
{
    if (options->output)
        return text_equal(options->output, "-") ? stdout : NULL;
    return options->command == COMMAND_RUN ? stderr : stdout;
}

bool output_print(FILE *stream, const char *text, Error *error)
{
    return (fputs(text, stream) >= 0 && fflush(stream) == 0) ||
           error_set(error, "cannot write the output: %s", strerror(errno));
}

bool output_text(const Options *options, const char *text, Error *error)
{
    FILE *stream = output_stream(options);
    return stream ? output_print(stream, text, error)
                  : file_write(options->output, text, strlen(text), error);
}

bool output_has_colour(const Options *options)
{
    if (options->colour != COLOUR_AUTO)
        return options->colour == COLOUR_ALWAYS;
    const char *refusal = getenv("NO_COLOR");
    FILE *stream = output_stream(options);
    return stream && isatty(fileno(stream)) && !(refusal && *refusal) &&
           !text_equal(getenv("TERM"), "dumb");
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_input(const Options *options, const char *path)
{
    bool found = file_kind(path) != FILE_OTHER || is_same_file(path, options->config) ||
                 is_same_file(path, options->compile_commands);
    ARRAY_EACH (input, &options->inputs)
        found |= is_same_file(path, *input);
    ARRAY_EACH (device, &options->devices)
        found |= options->has_devices && is_same_file(path, *device);
    // With no inputs, the first argument is the program.
    return found || (!options->inputs.count && options->arguments.count &&
                     is_same_file(path, options->arguments.items[0]));
}

static bool check_destination(Arena *arena, const Options *options, const char *path, Error *error)
{
    if (!path || text_equal(path, "-"))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_input(options, path))
        return error_set(error, "will not write over %s, which is an input or a source file", path);
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, "cannot write %s: it is a folder", path);
    bool is_device = exists && !S_ISREG(status.st_mode);
    return is_device || text_starts_with(path, "/dev/") ||
           access(path_folder(arena, path), W_OK) == 0 ||
           error_set(error, "cannot write %s: %s", path, strerror(errno));
}

// Writing a baseline starts afresh: the old one, which a project's defaults name, need not exist.
static const char *baseline_of(const Options *options)
{
    return options->write_baseline ? options->write_baseline : options->baseline;
}

bool output_check(Arena *arena, const Options *options, Error *error)
{
    bool share_new_file = output_stream(options) == NULL && !file_exists(options->output) &&
                          text_equal(options->output, options->write_baseline);
    if (share_new_file || is_same_file(options->output, baseline_of(options)))
        return error_set(error, "will not write the report over the baseline %s", options->output);
    return check_destination(arena, options, options->output, error) &&
           check_destination(arena, options, options->write_baseline, error) &&
           (!options->baseline || options->write_baseline ||
            filter_load_baseline(arena, options->baseline, &(Baseline){0}, error));
}
