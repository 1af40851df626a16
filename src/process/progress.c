// Draws and removes the line of progress. The user's program writes to the same terminal, and would
// tear an ordinary progress line. So the line takes the bottom row, and the rest of the screen
// scrolls above it.
#include "process/progress.h"

#include "process/guardian.h"
#include "process/process.h"
#include "support/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM "\033D\033M" // down and up again, which scrolls at the bottom
#define SCROLL_TO_ROW "\033[1;%ur"
#define SCROLL_ALL "\033[r"
#define CLEAR_ROW "\033[%u;1H\033[2K"
#define CLEAR_LINE "\r\033[2K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

Progress progress_start(void)
{
    return (Progress){process_clock()};
}

bool progress_due(const Progress *progress)
{
    if (process_clock() - progress->started < 1 || !isatty(STDERR_FILENO) ||
        text_equal(getenv("TERM"), "dumb"))
        return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

// The escape codes that remove the line, and give the whole screen back.
static const char *clearing(const Progress *progress, char *room, size_t size)
{
    snprintf(room, size, SAVE_CURSOR SCROLL_ALL CLEAR_ROW RESTORE_CURSOR, progress->rows);
    return progress->rows ? room : CLEAR_LINE;
}

void progress_show(Progress *progress, const char *text)
{
    if (!progress_due(progress))
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char line[512];
    snprintf(line, sizeof line, "warplint: %.0f s, %s", process_clock() - progress->started, text);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    progress->shown = true;
    progress->rows = size.ws_row > 2 ? size.ws_row : 0;
    char reset[64];
    guardian_leave_terminal_reset(clearing(progress, reset, sizeof reset));
    if (progress->rows)
        fprintf(stderr,
                SAVE_CURSOR SCROLL_ALL RESTORE_CURSOR
                "%s" SAVE_CURSOR SCROLL_TO_ROW CLEAR_ROW WITHOUT_WRAPPING("%s") RESTORE_CURSOR,
                MAKE_ROOM, progress->rows - 1, progress->rows, line);
    else
        fprintf(stderr, CLEAR_LINE WITHOUT_WRAPPING("%s") "\r", line);
}

void progress_clear(Progress *progress)
{
    if (!progress->shown)
        return;
    char reset[64];
    fputs(clearing(progress, reset, sizeof reset), stderr);
    guardian_leave_terminal_reset("");
    progress->shown = false;
}
