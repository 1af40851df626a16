// Decides when the modelled clock (process/model_clock.h) stands, and how far it is moved.
#include "standin/core/host_clock.h"

#include "process/model_clock.h"
#include "process/rank.h"
#include "standin/core/state.h"
#include "support/bits.h"
#include "support/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

// In nanoseconds. Less work than this before a call is the cost of making it, which the model has
// already. Here it would be far too high, since the emulation has emptied the CPU's caches.
enum { LEAST_HOST_WORK = 50000 };
enum { REPEATED_QUERY = 1000 };

static const ModelClock *const model = &warplint_model_clock;
static int64_t origin; // the clock's time at the timeline's zero
static int waiting_threads, idle_jobs;
static _Thread_local bool is_in_call;

__attribute__((constructor)) static void keep_real_time(void)
{
    if (model)
        real_time = *model->real();
}

// A rank that waits for another must not count the time for which that one is emulated.
static void share_with_ranks(void)
{
    const char *key = rank_job_key(&core.arena);
    if (!key)
        return;
    const char *path = arena_format(&core.arena, "%s/%" PRIx64 ".clock", core.settings.folder,
                                    bits_hash(key, strlen(key), 0));
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    ClockBrake *brake = MAP_FAILED;
    if (file >= 0 && file_reserve(file, sizeof *brake) == 0)
        brake = mmap(NULL, sizeof *brake, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0)
        close(file);
    if (brake != MAP_FAILED)
        model->share(brake);
}

void host_clock_start(void)
{
    if (!model)
        return;
    share_with_ranks();
    origin = model->now();
}

void host_clock_end(void)
{
    if (model)
        model->share(NULL);
}

void host_clock_enter(void)
{
    if (model)
        model->set_working(is_in_call = true);
}

void host_clock_leave(void)
{
    if (model)
        model->set_working(is_in_call = false);
}

void host_clock_wait(bool begins)
{
    if (!model || !is_in_call)
        return;
    // The one hold begins before the other ends, so that the clock does not run in between.
    if (!begins)
        model->set_working(true);
    waiting_threads += begins ? 1 : -1;
    model->set_waiting(waiting_threads && !idle_jobs);
    if (begins)
        model->set_working(false);
}

void host_clock_idle(bool begins)
{
    if (!model)
        return;
    idle_jobs += begins ? 1 : -1;
    model->set_waiting(waiting_threads && !idle_jobs);
}

static int64_t on_clock(double timeline_us)
{
    return origin + llround(timeline_us * 1e3);
}

static int64_t host_time(void)
{
    return on_clock(timeline_host_us(core.timeline));
}

static void pass_until(int64_t moment)
{
    timeline_pass_until(core.timeline, (double)(moment - origin) / 1e3);
}

void host_clock_add(const Call *call, double device_us)
{
    if (!model) {
        timeline_add(core.timeline, call, device_us);
        return;
    }
    int64_t now = model->now(), read = model->last_read(), known = MAX(host_time(), read);
    pass_until(now - known < LEAST_HOST_WORK ? known : now);
    int64_t issued = host_time();
    timeline_add(core.timeline, call, device_us);

    // A loop that asks again and again must not stop the clock for the program's other threads.
    static bool was_in_vain;
    bool is_in_vain = call->kind >= EVENT_WAIT_MARK && host_time() == issued;
    if (is_in_vain && was_in_vain)
        pass_until(issued + REPEATED_QUERY);
    was_in_vain = is_in_vain;
    model->move(host_time() - model->now());
}

void host_clock_reveal(const Call *call)
{
    if (model)
        model->promise(on_clock(timeline_stream_us(core.timeline, call)));
}
