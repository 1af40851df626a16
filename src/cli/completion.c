// Writes the shells' completion scripts. Each script is a plain list of what may follow what, so
// that completing never has to start warplint.
#include "cli/completion.h"

#include "cli/command_table.h"
#include "cli/option_table.h"
#include "device/device_file.h"
#include "rules/registry.h"

static const char *command_words(Arena *arena)
{
    Strings names = {0};
    for (CommandId id = 0; id < COMMAND_COUNT; id++)
        ARRAY_PUSH(arena, &names, commands[id].name);
    return text_join(arena, &names, " ");
}

// The words that an option's value may be, or null if it may be anything.
static const char *value_words(Arena *arena, OptionKind kind, const char *choices)
{
    Strings words = {0};
    if (kind == OPTION_CHOICE)
        words = text_split(arena, choices, '|');
    else if (kind == OPTION_DEVICES)
        words = device_names(arena);
    Rules rules = kind == OPTION_RULES ? rules_listed(arena) : (Rules){0};
    ARRAY_EACH (rule, &rules)
        ARRAY_PUSH(arena, &words, (*rule)->name);
    return words.count ? text_join(arena, &words, " ") : NULL;
}

// The words that a command's operands may be, or null if they are files.
static const char *operand_words(Arena *arena, CommandId id)
{
    switch (id) {
    case COMMAND_DEVICES: return value_words(arena, OPTION_DEVICES, NULL);
    case COMMAND_EXPLAIN: return value_words(arena, OPTION_RULES, NULL);
    case COMMAND_HELP: return command_words(arena);
    default: return NULL;
    }
}

// The body of a shell function that sets `offer` from `command`, `before` and `word`.
static void add_cases(Text *text)
{
    Arena *arena = text->arena;
    text_addf(text, "    case $command/$before/$word in\n    /*) offer='%s' ;;\n",
              command_words(arena));
    for (CommandId id = 0; id < COMMAND_COUNT; id++) {
        const char *name = commands[id].name;
        Strings names = {0};
        for (const Option *option = option_table; option->name; option++) {
            if (!option_is_for(option, id))
                continue;
            ARRAY_PUSH(arena, &names, option->name);
            const char *words = value_words(arena, option->kind, option->value);
            if (words && option->letter)
                text_addf(text, "    %s/-%c/* | \\\n", name, option->letter);
            if (words)
                text_addf(text, "    %s/--%s/*) offer='%s' ;;\n", name, option->name, words);
        }
        text_addf(text, "    %s/*/-*) offer='--%s' ;;\n", name, text_join(arena, &names, " --"));
        if (operand_words(arena, id))
            text_addf(text, "    %s/*) offer='%s' ;;\n", name, operand_words(arena, id));
    }
    text_add(text, "    esac\n");
}

void completion_for_bash(Text *text)
{
    text_add(text, "# bash completion for warplint\n"
                   "_warplint() {\n"
                   "    local command='' before=$3 word=$2 offer=''\n"
                   "    [ \"$COMP_CWORD\" -gt 1 ] && command=${COMP_WORDS[1]}\n");
    add_cases(text);
    text_add(text, "    mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$word\")\n"
                   "}\n"
                   "complete -o default -F _warplint warplint\n");
}

void completion_for_zsh(Text *text)
{
    text_add(text, "#compdef warplint\n"
                   "_warplint() {\n"
                   "    local command='' before=${words[CURRENT-1]} word=$PREFIX offer=''\n"
                   "    (( CURRENT > 2 )) && command=${words[2]}\n");
    add_cases(text);
    text_add(text, "    compadd -- ${=offer} || _files\n"
                   "}\n"
                   "_warplint \"$@\"\n");
}

static const char *fish_quoted(Arena *arena, const char *words)
{
    Strings parts = text_split(arena, words, '\'');
    return arena_format(arena, "'%s'", text_join(arena, &parts, "\\'"));
}

void completion_for_fish(Text *text)
{
    Arena *arena = text->arena;
    text_add(text, "# fish completion for warplint\n");
    for (CommandId id = 0; id < COMMAND_COUNT; id++) {
        const char *name = commands[id].name;
        const char *start =
            arena_format(arena, "complete -c warplint -n '__fish_seen_subcommand_from %s'", name);
        text_addf(text, "complete -c warplint -n __fish_use_subcommand -f -a %s -d %s\n", name,
                  fish_quoted(arena, commands[id].summary));
        if (operand_words(arena, id))
            text_addf(text, "%s -f -a '%s'\n", start, operand_words(arena, id));
        for (const Option *option = option_table; option->name; option++) {
            if (!option_is_for(option, id))
                continue;
            text_addf(text, "%s -l %s%s", start, option->name, option->value ? " -r" : "");
            if (option->letter)
                text_addf(text, " -s %c", option->letter);
            const char *words = value_words(arena, option->kind, option->value);
            if (words)
                text_addf(text, " -f -a '%s'", words);
            text_addf(text, " -d %s\n", fish_quoted(arena, option->help));
        }
    }
}
