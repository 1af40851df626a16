// What warplint says about itself. All of it comes from the tables of commands and options.
#pragma once

#include "cli/commands.h"

#define HELP_SUMMARY "find the slow lines of a CUDA program, with no GPU"

enum { HELP_EXIT_CODES = EXIT_PROGRAM + 1 };
extern const char *const help_exit_codes[HELP_EXIT_CODES];

void help_overview(Text *text);
void help_command(Text *text, CommandId id);
void help_man_page(Text *text);
void help_bash_completion(Text *text);
void help_zsh_completion(Text *text);
void help_fish_completion(Text *text);
