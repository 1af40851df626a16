// A runner holds the lock except while it is in a host function or a kernel that polls. One is
// always left spare, to start what may overtake those, and to see if they can ever end.
#include "standin/cudart/runner.h"

#include "process/process.h"
#include "standin/cudart/threads.h"

#include <math.h>

// As on a GPU, the host gets only so far ahead of work that could run.
enum { MOST_AHEAD = 1024 };
// A host function that takes longer than its patience may be waiting for later work. The patience
// is halved each time that its line does so, since a loop would otherwise crawl.
static const double HOST_PATIENCE = 0.02, LEAST_PATIENCE = 1e-4;
static const double WATCH_SECONDS = 0.1, QUERY_SECONDS = 5e-5, STOP_SECONDS = 2;

// For spare runners; for calls that let work settle, and waiting kernels; for calls that wait.
static pthread_cond_t startable = PTHREAD_COND_INITIALIZER, changed = PTHREAD_COND_INITIALIZER,
                      finished = PTHREAD_COND_INITIALIZER;
static unsigned spare_runners;

static void wait_on(pthread_cond_t *condition, double until)
{
    if (isinf(until)) {
        pthread_cond_wait(condition, &runtime.lock);
        return;
    }
    struct timespec moment = {(time_t)until, (long)(fmod(until, 1) * 1e9)};
    pthread_cond_clockwait(condition, &runtime.lock, CLOCK_MONOTONIC, &moment);
}

void runner_doze(double until)
{
    wait_on(&changed, until);
}

// The driver too runs one host function of a device at a time.
static bool can_start(const Job *job)
{
    ARRAY_EACH (other, &queue.running)
        if (job_is_host(job) && job_is_host(*other) && job->call.device == (*other)->call.device)
            return false;
    return true;
}

static Job *next_job(void)
{
    Job *oldest = NULL;
    ARRAY_EACH (job, &queue.ready)
        if ((!oldest || (*job)->object.serial < oldest->object.serial) && can_start(*job))
            oldest = *job;
    return oldest;
}

// A running job that may not be overtaken yet. The caller goes ahead if there is none.
static Job *job_in_the_way(void)
{
    ARRAY_EACH (each, &queue.running) {
        Job *job = *each;
        if (job_is_host(job) ? process_clock() < job->patient_until
                             : !polling_can_be_overtaken(&job->polling))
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
        ARRAY_PUSH(&runtime.arena, &by_site, HOST_PATIENCE);
    return &by_site.items[job->work.site];
}

static void *run_jobs(void *unused);

static void hire(void)
{
    if (spare_runners)
        return;
    Error error;
    if (!threads_start(run_jobs, &error))
        runtime_give_up(&error);
    spare_runners++;
}

static void run(Job *job)
{
    queue_start(job);
    spare_runners--;
    hire();
    if (job_is_host(job)) {
        job->patient_until = process_clock() + *patience_of(job);
        runner_wake();
    } else {
        polling_begin(&job->polling, (int)job->call.device);
    }

    caller.gpu = (int)job->call.device;
    work_run_queued(&job->work, job->call, &job->polling);

    if (job_is_host(job))
        *patience_of(job) =
            job->was_overtaken ? fmax(*patience_of(job) / 2, LEAST_PATIENCE) : HOST_PATIENCE;
    spare_runners++;
    queue_remove(job);
    polling_note_progress();
    pthread_cond_broadcast(&finished);
}

// Ends a deadlock: no job can start, the kernels are stuck, and all the program's threads have
// slept, with no time limit, since the last look.
static void watch(void)
{
    static uint64_t slept;
    static double last_look;
    if (process_clock() < last_look + WATCH_SECONDS)
        return;
    last_look = process_clock();
    Job *culprit = NULL;
    bool is_stuck = queue.running.count && !next_job();
    ARRAY_EACH (job, &queue.running) {
        is_stuck = is_stuck && (job_is_host(*job) || polling_is_stuck(&(*job)->polling));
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
        polling_abandon(&culprit->polling);
        return;
    }
    const char *site = runtime_site_text(culprit->work.site);
    Error error;
    error_record(&error, EXIT_PROGRAM,
                 "%s%sdeadlock: a host function is blocked, and every other thread of the program "
                 "waits too",
                 site ? site : "", site ? ": " : "");
    runtime_give_up(&error);
}

static void *run_jobs(void *unused)
{
    runtime_enter("", NULL, NEED_LOCK);
    for (;;) {
        Job *next = runtime.stop ? NULL : next_job();
        const Job *obstacle = next ? job_in_the_way() : NULL;
        if (next && !obstacle) {
            run(next);
            continue;
        }
        if (!runtime.stop)
            watch();
        wait_on(&startable, fmin(patient_until(obstacle), process_clock() + WATCH_SECONDS));
    }
    return unused;
}

static void settle(bool for_host_functions)
{
    if (queue.count)
        polling_look_again();
    while (queue.count && !runtime.stop) {
        const Job *ahead = job_in_the_way();
        ahead = ahead ? ahead : next_job();
        if (!ahead || (job_is_host(ahead) && !for_host_functions))
            return;
        runner_doze(patient_until(ahead));
    }
}

void runner_settle(void)
{
    settle(true);
}

void runner_catch_up(const Job *job)
{
    settle(!job || !job->follows_host || queue.count > MOST_AHEAD);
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
    if (runtime.phase != PHASE_RUNNING || caller.depth)
        return;
    HOLD("exit", NEED_LOCK);
    double until = process_clock() + (caller.in_host_function ? 0 : STOP_SECONDS);
    for (runner_settle(); host_function_runs() && process_clock() < until; runner_settle())
        runner_doze(until);
    for (const Job *job = queue.oldest; job; job = job->newer)
        if (job->work.type == cudaGraphNodeTypeKernel && !job->is_running)
            runtime_remark("a launch of %s did not run: the program ended while it was queued",
                           job->work.launch.kernel->loaded->name);
}

void runner_wake(void)
{
    static bool has_begun;
    if (!has_begun)
        atexit(settle_at_exit);
    has_begun = true;
    hire();
    if (next_job())
        pthread_cond_signal(&startable);
    pthread_cond_broadcast(&changed);
}

bool runner_is_done(Ticket ticket)
{
    runner_catch_up(queue_job(ticket));
    if (!queue_job(ticket))
        return true;
    polling_note_asker();
    // A loop of queries must leave the lock to the runners.
    runner_doze(process_clock() + QUERY_SECONDS);
    return false;
}

void runner_wait(Ticket ticket)
{
    if (!queue_job(ticket))
        return;
    polling_add_waiters(1);
    while (queue_job(ticket))
        pthread_cond_wait(&finished, &runtime.lock);
    polling_add_waiters(-1);
}

void runner_wait_for_line(Line line)
{
    uint64_t newest = queue.count ? queue.newest->object.serial : 0;
    for (Job *job; (job = queue_last(line, newest));)
        runner_wait(object_remember(&job->object));
}

void runner_stop(void)
{
    runtime.stop = true;
    if (!runtime.unlocked_launches)
        return;
    // The lock is about to be free, and the program must get no further.
    atomic_compare_exchange_strong(&runtime.phase, &(Phase){PHASE_RUNNING}, PHASE_SIGNALLED);
    pthread_cond_broadcast(&changed);
    for (double until = process_clock() + STOP_SECONDS;
         runtime.unlocked_launches && process_clock() < until;)
        runner_doze(until);
}
