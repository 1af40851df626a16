// `warplint explain`: the list of rules, or one rule's page as docs/rules has it.
#include "cli/commands.h"
#include "cli/output.h"
#include "report/terminal.h"
#include "rules/registry.h"

static void list_rules(Terminal *terminal)
{
    Rules rules = rules_listed(terminal->text->arena);
    for (size_t i = 0; i < rules.count; i++) {
        const Rule *rule = rules.items[i];
        if (!i || rule->group != rules.items[i - 1]->group)
            terminal_print(terminal, STYLE_STRONG, "%s%s\n", i ? "\n" : "",
                           rule_group_name(rule->group));
        terminal_print(terminal, STYLE_PLAIN, "  %-21s%s\n", rule->name, rule->summary);
    }
    terminal_print(terminal, STYLE_PLAIN, "\n`warplint explain RULE` shows a rule's page.\n");
}

// Markdown reads well as it is, once headings stand out and code is indented.
static void show_page(Arena *arena, Terminal *terminal, const char *page)
{
    Strings lines = text_split(arena, page, '\n');
    bool in_code = false;
    ARRAY_EACH (line, &lines) {
        if (text_starts_with(*line, "```"))
            in_code = !in_code;
        else if (**line || line + 1 < lines.items + lines.count)
            terminal_print(terminal, !in_code && **line == '#' ? STYLE_STRONG : STYLE_PLAIN,
                           "%s%s\n", in_code && **line ? "    " : "", *line);
    }
}

bool command_explain(Arena *arena, const Options *options, Error *error)
{
    Text text = {arena};
    Terminal terminal = {&text, output_has_colour(options)};
    if (options->inputs.count) {
        const Rule *rule = rules_find(options->inputs.items[0], error);
        if (!rule)
            return false;
        show_page(arena, &terminal, rule_page(rule));
    } else {
        list_rules(&terminal);
    }
    return output_text(options, text_string(&text), error);
}
