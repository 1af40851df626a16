// The man page, made from the tables of commands and options.
#pragma once

#include "support/text.h"

void man_page_write(Text *text);
