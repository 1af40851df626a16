// `warplint help`: prints the overview, one command's usage, the man page or a completion script.
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/man_page.h"
#include "cli/output.h"
#include "cli/usage.h"
#include "support/bits.h"

bool command_help(Arena *arena, const Options *options, Error *error)
{
    static const struct {
        const char *name;
        void (*write)(Text *text);
    } documents[] = {{NULL, usage_overview},
                     {"man", man_page_write},
                     {"bash", completion_for_bash},
                     {"zsh", completion_for_zsh},
                     {"fish", completion_for_fish}};
    const char *topic = options->inputs.count ? options->inputs.items[0] : NULL;
    Text text = {arena};
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        if (text_equal(documents[i].name, topic))
            documents[i].write(&text);
    if (!text.size) {
        const Command *command = command_find(topic, error);
        if (!command)
            return false;
        usage_of_command(&text, (CommandId)(command - commands));
    }
    return output_text(options, text.bytes, error);
}
