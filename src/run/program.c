// Sorts a command's operands into sources, a program or a command, and builds the sources.
#include "run/program.h"

#include "process/lookup.h"
#include "process/mirror.h"
#include "process/secrets.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/file_kind.h"
#include "support/text.h"

#include <errno.h>
#include <poll.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INPUT_LIMIT = 1 << 30, INPUT_WAIT_MS = 200 };

static bool check_file(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || (file_is_for_nvcc(path) && access(path, R_OK) != 0))
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder; name the sources or the program in it", path);
    if (file_kind(path) != FILE_OTHER && !file_is_for_nvcc(path))
        return error_set(error, "%s is not a program; `warplint check` analyses lone kernels",
                         path);
    return true;
}

// A name with no slash is a file here before it is a program on PATH, unless it came after `--`.
static const char *find_program(Arena *arena, const char *name, bool here_first, Error *error)
{
    bool has_slash = strchr(name, '/');
    const char *path = lookup_program(arena, name);
    if (!has_slash && file_exists(name) && (here_first || !path))
        path = lookup_program(arena, path_join(arena, ".", name));
    if (path)
        return path;
    if (!file_exists(name) && !has_slash)
        error_set(error, "cannot find %s, here or on PATH", name);
    else if (check_file(name, error))
        error_set(error, "%s is neither a CUDA source (.cu) nor an executable file", name);
    return NULL;
}

static bool defines_main(const char *source)
{
    Arena scratch = {0};
    regex_t pattern;
    const char *text = file_read_text(&scratch, source, INPUT_LIMIT, &(Error){0});
    bool found =
        text && !regcomp(&pattern, "^(int[ \t]+)?main[ \t]*\\(", REG_EXTENDED | REG_NEWLINE);
    if (found) {
        found = !regexec(&pattern, text, 0, NULL, 0);
        regfree(&pattern);
    }
    arena_free(&scratch);
    return found;
}

// The program's place is beside the source that has `main`, and is named after it, since programs
// find files by their own name.
static const char *place_of(Arena *arena, const Strings *sources)
{
    size_t i = sources->count - 1;
    while (i && !defines_main(sources->items[i]))
        i--;
    const char *source = sources->items[i], *name = path_name(source);
    const char *place = path_join(arena, path_absolute(arena, path_folder(arena, source)),
                                  arena_copy(arena, name, MAX(strrchr(name, '.') - name, 0)));
    // The place may hide an earlier build, but not a folder of data with the same name.
    while (file_exists(place) && !lookup_program(arena, place))
        place = arena_format(arena, "%s.out", place);
    return place;
}

static bool identify_sources(Arena *arena, const Strings *inputs, Program *program, Error *error)
{
    Strings names = {0};
    ARRAY_EACH (input, inputs) {
        if (!file_is_for_nvcc(*input))
            return (!file_exists(*input) || check_file(*input, error)) &&
                   error_set(error,
                             "%s is not a source file; the program's arguments go after `--`",
                             *input);
        if (!check_file(*input, error))
            return false;
        ARRAY_PUSH(arena, &names, path_name(*input));
    }
    program->sources = *inputs;
    program->place = place_of(arena, inputs);
    program->title = text_join(arena, &names, " ");
    return true;
}

// A title has only the program's name and plain numbers: any other word may be a secret.
static const char *title_of(Arena *arena, const Strings *command)
{
    Text title = {arena};
    text_add(&title, path_name(command->items[0]));
    for (size_t i = 1; i < command->count; i++)
        if (secrets_is_plain_number(command->items[i]))
            text_addf(&title, " %s", command->items[i]);
    return text_string(&title);
}

bool program_identify(Arena *arena, const Strings *inputs, const Strings *arguments,
                      const Strings *flags, Program *program, Error *error)
{
    *program = (Program){.flags = *flags, .command = *arguments};
    if (!inputs->count && !arguments->count)
        return error_set(error, "nothing to run: name CUDA sources or a program, or put a "
                                "command after `--`");
    if (inputs->count && file_is_for_nvcc(inputs->items[0]))
        return identify_sources(arena, inputs, program, error);

    const char *name = (inputs->count ? inputs : arguments)->items[0];
    const char *path = find_program(arena, name, inputs->count, error);
    if (!path)
        return false;
    if (inputs->count > 1)
        return error_set(error, "%s is a program, so its arguments go after `--`", name);
    program->title = inputs->count ? path_name(name) : title_of(arena, arguments);
    program->command = (Strings){0};
    ARRAY_PUSH(arena, &program->command, path);
    for (size_t i = !inputs->count; i < arguments->count; i++)
        ARRAY_PUSH(arena, &program->command, arguments->items[i]);
    return true;
}

bool program_prepare(Arena *arena, const Program *program, Build how, const char *folder,
                     Strings *command, Error *error)
{
    *command = (Strings){0};
    if (program->sources.count) {
        const char *output = mirror_make(arena, folder, program->place, error);
        how.sources = program->sources;
        how.flags = program->flags;
        if (!output || !build_program(arena, &how, output, error))
            return false;
        ARRAY_PUSH(arena, command, output);
    }
    ARRAY_EACH (word, &program->command)
        ARRAY_PUSH(arena, command, *word);
    return true;
}

const char *program_hide_secrets(Arena *arena, const Program *program, const char *text)
{
    Strings words = {0};
    ARRAY_EACH (flag, &program->flags)
        ARRAY_PUSH(arena, &words, *flag);
    ARRAY_EACH (word, &program->command)
        ARRAY_PUSH(arena, &words, *word);
    return secrets_hide(arena, &words, text);
}

// Reads standard input to its end, from the descriptor itself. Opening /dev/stdin would start a
// file again, and fail on the pipe of another user, as under sudo.
static bool read_input(Text *text, Error *error)
{
    char bytes[1 << 16];
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) != 0;) {
        if (size < 0 && errno == EAGAIN) // whoever shares the pipe has made it non-blocking
            poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, -1);
        else if (size < 0 && errno != EINTR)
            return error_set(error, "cannot read it: %s", strerror(errno));
        text_add_bytes(text, bytes, (size_t)MAX(size, 0));
        if (text->size > INPUT_LIMIT)
            return error_set(error, "it is larger than the limit of %s",
                             text_bytes(text->arena, INPUT_LIMIT));
    }
    return true;
}

bool program_keep_input(Arena *arena, const char *folder, const char **input, Error *error)
{
    *input = NULL;
    // A pipe that stays silent was only inherited, and reading it to its end would hang.
    struct pollfd waiting = {STDIN_FILENO, POLLIN};
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) ||
        poll(&waiting, 1, INPUT_WAIT_MS) <= 0 || !(waiting.revents & POLLIN))
        return true;
    Arena scratch = {0};
    Text text = {&scratch};
    *input = path_join(arena, folder, "input");
    bool kept = read_input(&text, error) && file_write(*input, text.bytes, text.size, error);
    arena_free(&scratch);
    return kept || error_wrap(error, "the program runs more than once, so its input must be kept");
}
