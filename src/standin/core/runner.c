// A runner holds the lock except while it is in a host function or a kernel that polls. One runner
// is always left spare, to start what may overtake those, and to see if they can ever end.
#include "standin/core/runner.h"

#include "process/process.h"
#include "standin/core/entry.h"
#include "standin/core/keeper.h"
#include "standin/core/perform.h"
#include "standin/core/polling.h"
#include "standin/core/site.h"
#include "standin/core/state.h"
#include "standin/core/threads.h"

#include <math.h>

// As on a GPU, the host gets only so far ahead of work that could run.
enum { MOST_AHEAD = 1024 };
// A host function that takes longer than its patience, in seconds, may be waiting for later work,
// and is overtaken. Each time, the patience for its site is halved, or a loop of them would crawl.
static const double HOST_PATIENCE = 0.02, LEAST_PATIENCE = 1e-4;
static const double WATCH_SECONDS = 0.1, QUERY_SECONDS = 5e-5, EXIT_SECONDS = 2;

static pthread_cond_t finished = PTHREAD_COND_INITIALIZER; // a job has ended
static unsigned spare_runners;

// A running job that may not be overtaken yet. The caller goes ahead if there is none.
static Job *job_in_the_way(void)
{
    ARRAY_EACH (each, &queue.running) {
        Job *job = *each;
        if (job_is_host(job) ? process_clock() < job->patient_until
                             : !polling_can_be_overtaken(job->polling))
            return job;
        job->was_overtaken = true;
    }
    return NULL;
}

static double patient_until(const Job *job)
{
    return job && job->is_running && job_is_host(job) ? job->patient_until : INFINITY;
}

static double *patience_of(const Job *job)
{
    static ARRAY(double) by_site;
    while (by_site.count <= job->work.site)
        ARRAY_PUSH(&core.arena, &by_site, HOST_PATIENCE);
    return &by_site.items[job->work.site];
}

static void *run_jobs(void *unused);

static void keep_one_spare(void)
{
    if (spare_runners)
        return;
    Error error;
    if (!threads_start(run_jobs, &error))
        standin_give_up(&error);
    spare_runners++;
}

static void run(Job *job)
{
    queue_start(job);
    spare_runners--;
    keep_one_spare();
    if (job_is_host(job)) {
        job->patient_until = process_clock() + *patience_of(job);
        queue_wake();
    } else {
        job->polling = polling_begin(&job->object.arena, (int)job->call.device);
    }

    perform_queued(&job->work, job->call, job->polling);

    if (job_is_host(job))
        *patience_of(job) =
            job->was_overtaken ? fmax(*patience_of(job) / 2, LEAST_PATIENCE) : HOST_PATIENCE;
    spare_runners++;
    queue_remove(job);
    polling_note_progress();
    pthread_cond_broadcast(&finished);
}

// There is a deadlock if no job can start, the running kernels are stuck, and all the program's
// threads have slept, with no time limit, since the last look.
static void end_any_deadlock(void)
{
    static uint64_t slept;
    static double last_look;
    if (process_clock() < last_look + WATCH_SECONDS)
        return;
    last_look = process_clock();
    Job *culprit = NULL;
    bool is_stuck = queue.running.count && !queue_next();
    ARRAY_EACH (job, &queue.running) {
        is_stuck = is_stuck && (job_is_host(*job) || polling_is_stuck((*job)->polling));
        if (!culprit || job_is_host(culprit))
            culprit = *job;
    }
    uint64_t before = slept;
    slept = is_stuck ? threads_all_asleep() : 0;
    if (!slept)
        return;
    if (slept != before) {
        polling_look_again(); // a thread may have written just before it fell asleep
        return;
    }
    if (!job_is_host(culprit)) {
        polling_abandon(culprit->polling);
        return;
    }
    Error error;
    error_record(&error, EXIT_PROGRAM,
                 "%sdeadlock: a host function is blocked, and every other thread of the program "
                 "waits too",
                 site_prefix(culprit->work.site));
    standin_give_up(&error);
}

static void *run_jobs(void *unused)
{
    standin_enter("", NULL, NULL);
    for (;;) {
        Job *next = core.stop ? NULL : queue_next();
        const Job *obstacle = next ? job_in_the_way() : NULL;
        if (next && !obstacle) {
            run(next);
            continue;
        }
        if (!core.stop)
            end_any_deadlock();
        state_wait(&queue.startable,
                   fmin(patient_until(obstacle), process_clock() + WATCH_SECONDS));
    }
    return unused;
}

static bool host_function_runs(void)
{
    ARRAY_EACH (job, &queue.running)
        if (job_is_host(*job))
            return true;
    return false;
}

// Programs often end without a last wait. This runs before their static objects are destroyed.
static void settle_at_exit(void)
{
    if (core.phase != PHASE_RUNNING || caller.depth)
        return;
    standin_enter("exit", NULL, NULL);
    double until = process_clock() + (caller.in_host_function ? 0 : EXIT_SECONDS);
    for (standin_settle(); host_function_runs() && process_clock() < until; standin_settle())
        state_wait(&core.changed, until);
    for (const Job *job = queue.oldest; job; job = job->newer)
        if (job->work.kind == WORK_LAUNCH && !job->is_running)
            state_remark("a launch of %s did not run: the program ended while it was queued",
                         job->work.launch.kernel->loaded->name);
    standin_leave();
}

// There are no runners until a call first needs a job done.
static void begin(void)
{
    static bool has_begun;
    if (has_begun)
        return;
    has_begun = true;
    atexit(settle_at_exit);
    keep_one_spare();
}

static void settle(bool for_host_functions)
{
    if (!queue.count)
        return;
    begin();
    polling_look_again();
    while (queue.count && !core.stop) {
        const Job *ahead = job_in_the_way();
        ahead = ahead ? ahead : queue_next();
        if (!ahead || (job_is_host(ahead) && !for_host_functions))
            return;
        state_wait(&core.changed, patient_until(ahead));
    }
}

void standin_settle(void)
{
    settle(true);
}

void runner_catch_up(const Job *job)
{
    settle(!job || !job->follows_host || queue.count > MOST_AHEAD);
}

bool runner_is_done(Ticket ticket)
{
    runner_catch_up(queue_job(ticket));
    if (!queue_job(ticket))
        return true;
    polling_note_asker();
    // A loop of queries must leave the lock to the runners.
    state_wait(&core.changed, process_clock() + QUERY_SECONDS);
    return false;
}

void runner_wait(Ticket ticket)
{
    if (!queue_job(ticket))
        return;
    begin();
    polling_add_waiters(1);
    while (queue_job(ticket))
        state_wait(&finished, INFINITY);
    polling_add_waiters(-1);
}

void runner_wait_for_scope(StreamScope scope)
{
    uint64_t newest = queue.count ? queue.newest->object.serial : 0;
    for (Job *job; (job = queue_last(scope, newest));)
        runner_wait(object_link(&job->object));
}

void runner_wait_for_gpu(int gpu)
{
    runner_wait_for_scope((StreamScope){{.device = (uint32_t)gpu}});
}
