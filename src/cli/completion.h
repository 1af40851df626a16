// Completion scripts for bash, zsh and fish, made from the tables of commands and options.
#pragma once

#include "support/text.h"

void completion_for_bash(Text *text);
void completion_for_zsh(Text *text);
void completion_for_fish(Text *text);
