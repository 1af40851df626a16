// Shows one line of progress on standard error, if that is a terminal, once the work has taken a
// second.
#pragma once

#include <stdbool.h>

typedef struct Progress {
    double started; // by process_clock
    bool shown;
    unsigned rows; // of the terminal, when the line was last shown
} Progress;

Progress progress_start(void);
bool progress_due(const Progress *progress); // whether a line would show now
// Shows the text, after the time so far.
void progress_show(Progress *progress, const char *text);
void progress_clear(Progress *progress);
