// Judges a polling kernel by a count of all that may have changed memory. If its latest polls began
// after the last change and it still waits, it cannot end before the next one.
#include "standin/core/polling.h"

#include "process/process.h"
#include "standin/core/gpu.h"
#include "standin/core/host_clock.h"
#include "standin/core/queue.h"
#include "standin/core/state.h"

#include <math.h>

// For this long, a kernel that keeps busy is taken to be just a long one.
static const double BUSY_SECONDS = 2;
// The host's writes are not seen, so a waiting kernel looks again: soon at first, then seldom.
static const double SHORTEST_SLEEP = 2e-5, LONGEST_SLEEP = 0.02, SLEEP_SHARE = 0.5;
// How long host code that is running gets to end a kernel's wait: least if it keeps asking whether
// the kernel is done, and most if one thread waits for the device while another works on.
#define ASKED_SECONDS 10
#define ALONE_SECONDS 30
#define HELPED_SECONDS 600
#define WORDS(number) #number
#define TOO_LONG(seconds) \
    "nothing has written what the kernel waits for in " WORDS(seconds) " seconds"

static uint64_t changes = 1;
static double last_progress, last_call, last_asked = -INFINITY;
static int waiters;

Polling *polling_begin(Arena *arena, int gpu)
{
    Polling *polling = ARENA_NEW(arena, Polling);
    *polling = (Polling){gpu, .looking_at = changes};
    last_progress = process_clock();
    return polling;
}

void polling_look_again(void)
{
    changes++;
    queue_wake();
}

void polling_note_progress(void)
{
    last_progress = process_clock();
    polling_look_again();
}

void polling_add_waiters(int count)
{
    waiters += count;
    polling_look_again();
}

void polling_note_asker(void)
{
    last_asked = process_clock();
}

bool polling_can_be_overtaken(const Polling *polling)
{
    return polling->is_overdue || polling->looked_at == changes;
}

bool polling_is_stuck(const Polling *polling)
{
    return polling->is_stuck && polling->looked_at == changes;
}

void polling_abandon(Polling *polling)
{
    polling->verdict = "every thread of the program waits too, so nothing can end the wait";
    queue_wake();
}

static void judge(Polling *polling, ExecPolling how, bool has_moved, double now)
{
    bool could_be_overtaken = polling_can_be_overtaken(polling);
    if (has_moved || how == EXEC_POLLING_BUSY)
        polling_note_progress();
    polling->looked_at = polling->looking_at;
    polling->is_stuck = how == EXEC_POLLING_STUCK;
    if (polling->looked_at == changes)
        polling->awaited_since = 0;
    else if (!polling->awaited_since)
        polling->awaited_since = now;
    polling->is_overdue = polling->awaited_since && now > polling->awaited_since + BUSY_SECONDS;
    if (!could_be_overtaken && polling_can_be_overtaken(polling))
        queue_wake();
}

bool polling_hook(void *context, ExecPolling how, bool has_moved)
{
    Polling *polling = context;
    pthread_mutex_lock(&core.lock);
    double now = process_clock();
    if (now > last_call + 1) // the process was suspended
        last_progress = now;
    last_call = now;
    judge(polling, how, has_moved, now);

    double quiet = now - last_progress;
    bool is_wanted = waiters || now < last_asked + 1;
    if (waiters && quiet > HELPED_SECONDS)
        polling->verdict = TOO_LONG(HELPED_SECONDS);
    else if (!waiters && quiet > (is_wanted ? ASKED_SECONDS : ALONE_SECONDS))
        polling->verdict = is_wanted ? TOO_LONG(ASKED_SECONDS) : TOO_LONG(ALONE_SECONDS);
    // A loop that gives up after some number of tries is slowed at first, so that the host can
    // answer in time: on a GPU too, each poll of host memory is slow.
    bool rests = polling->is_stuck || (!is_wanted && quiet < BUSY_SECONDS);
    if (rests && polling->looked_at == changes && !polling->verdict && !core.stop) {
        host_clock_idle(true);
        state_wait(&core.changed,
                   now + fmin(fmax(quiet * SLEEP_SHARE, SHORTEST_SLEEP), LONGEST_SLEEP));
        host_clock_idle(false);
    }

    polling->looking_at = changes;
    // A fault ends every kernel of its device.
    bool goes_on = !polling->verdict && !standin_gpu(polling->gpu)->fault;
    pthread_mutex_unlock(&core.lock);
    return goes_on;
}
