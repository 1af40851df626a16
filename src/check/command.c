// Reads a compile command: finds the compiler in a line that was written for a shell, and expands
// its response files.
#include "check/command.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include <ctype.h>

enum { RESPONSE_FILE_LIMIT = 1 << 24, MOST_RESPONSE_FILES = 256 };

static const FlagName options_file = {"-optf", "--options-file", true};

typedef struct Expansion {
    Arena *arena;
    const char *folder;
    Strings *expanded;
    unsigned files_read;
} Expansion;

static bool add_words(Expansion *expansion, const Strings *words, Error *error);

static bool add_file(Expansion *expansion, const char *name, Error *error)
{
    if (++expansion->files_read > MOST_RESPONSE_FILES)
        return error_set(error, "the response file %s seems to include itself", name);
    Strings words = {0};
    const char *text =
        file_read_text(expansion->arena, path_join(expansion->arena, expansion->folder, name),
                       RESPONSE_FILE_LIMIT, error);
    return text && flags_split(expansion->arena, text, &words, error) &&
           add_words(expansion, &words, error);
}

// A file's words go where it is named, since the order of -I and -D matters.
static bool add_words(Expansion *expansion, const Strings *words, Error *error)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *list = flags_match(words, &i, &options_file);
        Strings files = {0};
        if (list)
            files = text_split(expansion->arena, list, ',');
        else if (*word == '@' && !(i && text_starts_with(words->items[i - 1], "-X")))
            ARRAY_PUSH(expansion->arena, &files, word + 1);
        else
            ARRAY_PUSH(expansion->arena, expansion->expanded, word);
        ARRAY_EACH (file, &files)
            if (!add_file(expansion, *file, error))
                return false;
    }
    return true;
}

bool command_expand(Arena *arena, const Strings *words, const char *folder, Strings *expanded,
                    Error *error)
{
    return add_words(&(Expansion){arena, folder, expanded}, words, error);
}

static bool ends_command(const char *word)
{
    return text_equal(word, "&&") || text_equal(word, "||") || text_equal(word, ";") ||
           text_equal(word, "|");
}

// The first of a line's commands that names the file; the whole line if none does.
static Strings compiling_part(const Strings *line, const char *file)
{
    bool names_file = false;
    for (size_t i = 0, first = 0; i <= line->count; i++) {
        if (i < line->count && !ends_command(line->items[i])) {
            names_file |= text_equal(path_name(line->items[i]), path_name(file));
            continue;
        }
        if (names_file)
            return (Strings){line->items + first, i - first};
        first = i + 1;
    }
    return *line;
}

// "nvcc", or one such as "nvcc-12.4". Kokkos's nvcc_wrapper takes a host compiler's flags.
static bool names_nvcc(const char *word)
{
    const char *name = path_name(word);
    return text_equal(name, "nvcc") ||
           (text_starts_with(name, "nvcc-") && isdigit((unsigned char)name[strlen("nvcc-")]));
}

static bool says_cuda(Arena *arena, const Strings *words)
{
    const char *joined = arena_format(arena, " %s ", text_join(arena, words, " "));
    static const char *const spellings[] = {" -x cu ",  " -x=cu ",           " --x cu ",
                                            " --x=cu ", " -x cuda ",         " -xcuda ",
                                            " -xcu ",   " --language cuda ", " --language=cuda "};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strstr(joined, spellings[i]))
            return true;
    return false;
}

bool command_read(Arena *arena, const Strings *line, const char *folder, const char *file,
                  CompileCommand *command, Error *error)
{
    Strings part = compiling_part(line, file);
    size_t compiler = 0; // what comes before nvcc is a launcher, such as ccache or env
    while (compiler < part.count && !names_nvcc(part.items[compiler]))
        compiler++;
    *command = (CompileCommand){.is_nvcc = compiler < part.count};
    size_t first = MIN(command->is_nvcc ? compiler + 1 : 1, part.count);
    bool read = command_expand(arena, &(Strings){part.items + first, part.count - first}, folder,
                               &command->words, error);
    command->says_cuda = says_cuda(arena, &command->words);
    return read;
}
