// Parses a command's words. They are first sorted into options and operands. Then warplint.json is
// applied for what they leave unsaid, and the options themselves last.
#include "cli/parse.h"

#include "cli/command_table.h"
#include "cli/config.h"
#include "cli/option_value.h"
#include "device/device_file.h"

#include <string.h>

static const Option *find_option(CommandId command, const char *name, char letter)
{
    if (text_equal(name, "colour"))
        name = "color";
    for (const Option *option = option_table; option->name; option++)
        if (option_is_for(option, command) &&
            (name ? text_equal(option->name, name) : option->letter == letter))
            return option;
    return NULL;
}

static bool unknown_option(Arena *arena, CommandId command, const char *word, Error *error)
{
    const char *typed = arena_copy(arena, word, strcspn(word, "="));
    const char *name = typed + strspn(typed, "-");
    const char *own = commands[command].name;
    Strings names = {0}, others = {0};
    for (const Option *option = option_table; option->name; option++)
        if (option_is_for(option, command))
            ARRAY_PUSH(arena, &names, option->name);
    for (CommandId other = 0; other < COMMAND_COUNT; other++)
        if (other != command && find_option(other, name, 0))
            ARRAY_PUSH(arena, &others, commands[other].name);

    const char *meant = text_closest(name, names.items, names.count);
    if (others.count && !text_equal(meant, name))
        return error_set(error, "%s is not an option of `%s`, only of: %s", typed, own,
                         text_join(arena, &others, ", "));
    if (meant && (word[1] == '-' || text_equal(meant, name)))
        return error_set(error, "unknown option %s; did you mean --%s?", typed, meant);
    if (word[1] != '-' && find_option(command, "nvcc", 0))
        return error_set(error,
                         "unknown option %s; the compiler's flags go in --nvcc \"%s\", and the "
                         "program's arguments after --",
                         word, word);
    return error_set(error, "unknown option %s; `warplint %s --help` lists them", typed, own);
}

// Reads the option at `*at`, and moves past its value if that is the next word.
static bool read_option(Arena *arena, CommandId command, const Strings *words, size_t *at,
                        GivenOption *given, Error *error)
{
    const char *word = words->items[*at];
    bool is_long = word[1] == '-';
    size_t size = is_long ? strcspn(word, "=") : 2;
    const char *name = is_long ? arena_copy(arena, word + 2, size - 2) : NULL;
    const Option *option = find_option(command, name, word[1]);
    const char *value = word[size] ? word + size + is_long : NULL;
    // "-arch=sm_90" and "-lineinfo" are nvcc's, not our -a and -l. Only a number may follow -j.
    bool may_touch = option && (option->kind == OPTION_NVCC_FLAG || option->kind == OPTION_COUNT);
    if (!option || (!is_long && value && !may_touch) || text_equal(word, "-lineinfo"))
        return unknown_option(arena, command, word, error);
    if (value && !option->value)
        return error_set(error, "--%s takes no value", option->name);
    if (!value && option->value) {
        if (*at + 1 == words->count || text_equal(words->items[*at + 1], "--"))
            return error_set(error, "%s needs a value: %s", word, option->value);
        value = words->items[++*at];
    }
    *given = (GivenOption){option, value};
    return true;
}

// The format that the ending of -o implies, or FORMAT_COUNT if it implies none that the command
// has.
static Format format_by_name(CommandId command, const char *path)
{
    if (text_ends_with(path, ".json") && find_option(command, "format", 0))
        return FORMAT_JSON;
    if (!find_option(command, "fail-on", 0))
        return FORMAT_COUNT;
    if (text_ends_with(path, ".html") || text_ends_with(path, ".htm"))
        return FORMAT_HTML;
    return text_ends_with(path, ".sarif") ? FORMAT_SARIF : FORMAT_COUNT;
}

bool options_parse(Arena *arena, CommandId command, const Strings *words, Options *options,
                   Error *error)
{
    *options = (Options){.command = command, .tolerance = 1e-4, .budget = 60, .fail_above = -1};
    GivenOptions given = {0};
    size_t at = 0;
    for (; at < words->count && !text_equal(words->items[at], "--"); at++) {
        const char *word = words->items[at];
        if (word[0] != '-' || !word[1])
            ARRAY_PUSH(arena, &options->inputs, word);
        else if (!read_option(arena, command, words, &at,
                              ARRAY_PUSH(arena, &given, (GivenOption){0}), error))
            return false;
    }
    Strings *rest = commands[command].runs_program ? &options->arguments : &options->inputs;
    while (++at < words->count)
        ARRAY_PUSH(arena, rest, words->items[at]);

    Options typed = {0}; // what the words alone say
    ARRAY_EACH (one, &given)
        if (!option_set(arena, one->option, one->value, &typed, error))
            return error_wrap(error, "--%s", one->option->name);
    if (!typed.help && options->inputs.count > commands[command].most_operands)
        return error_set(error, "unexpected \"%s\"; see `warplint %s --help`",
                         options->inputs.items[commands[command].most_operands],
                         commands[command].name);
    if (!typed.help && find_option(command, "config", 0) &&
        !config_apply(arena, typed.config, &given, options, error))
        return false;
    if (typed.output && format_by_name(command, typed.output) != FORMAT_COUNT)
        options->format = format_by_name(command, typed.output);
    ARRAY_EACH (one, &given)
        option_set(arena, one->option, one->value, options, error);

    if (options->kernels.count)
        options->kernel_patterns = text_join(arena, &options->kernels, "\n");
    options->has_devices = options->devices.count > 0;
    if (!options->has_devices)
        ARRAY_PUSH(arena, &options->devices, DEVICE_REFERENCE);
    return true;
}
