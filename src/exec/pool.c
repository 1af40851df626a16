// The pool of threads that run a launch's blocks. The threads are made when first needed, sleep
// between launches, take none of the program's signals, and are forgotten in the child of a fork.
#include "exec/pool.h"

#include "exec/worker.h"

#include <sched.h>
#include <signal.h>

typedef struct ThreadPool {
    pthread_mutex_t turn; // held for a whole launch
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t called, finished;
    ExecRun *run;     // that helpers may join
    uint64_t calls;   // for help so far, so that a thread answers each only once
    atomic_uint busy; // helpers that are running blocks
    unsigned helpers; // threads made
    Worker *spares;
} ThreadPool;

#define EMPTY_POOL                                                                      \
    {                                                                                   \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, \
            PTHREAD_COND_INITIALIZER                                                    \
    }

static ThreadPool pool = EMPTY_POOL;
static Arena arena;
static Worker *workers[EXEC_MOST_JOBS];

static void forget_helpers(void)
{
    pool = (ThreadPool)EMPTY_POOL;
}

static Worker *worker_at(unsigned index)
{
    if (!workers[index]) {
        if (index == 0)
            pthread_atfork(NULL, NULL, forget_helpers);
        workers[index] = ARENA_NEW(&arena, Worker);
        workers[index]->index = index;
    }
    return workers[index];
}

static void *help(void *argument)
{
    Worker *worker = argument;
    pthread_mutex_lock(&pool.lock);
    for (uint64_t answered = 0;;) {
        while (!pool.run || pool.calls == answered || worker->index >= pool.run->jobs)
            pthread_cond_wait(&pool.called, &pool.lock);
        ExecRun *run = pool.run;
        answered = pool.calls;
        pool.busy++;
        pthread_mutex_unlock(&pool.lock);
        Shift shift;
        worker_begin(&shift, worker, run);
        worker_run(&shift);
        worker_end(&shift);
        pthread_mutex_lock(&pool.lock);
        if (--pool.busy == 0)
            pthread_cond_signal(&pool.finished);
    }
    return NULL;
}

// With fewer threads than were asked for, the launch is only slower.
static void hire(unsigned helpers)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.helpers < helpers; pool.helpers++) {
        if (pthread_create(&thread, NULL, help, worker_at(pool.helpers + 1)) != 0)
            break;
        pthread_setname_np(thread, "warplint");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Worker *pool_acquire(void)
{
    static Arena spare_arena;
    if (pthread_mutex_trylock(&pool.turn) == 0)
        return worker_at(0);
    pthread_mutex_lock(&pool.lock);
    Worker *worker = pool.spares ? pool.spares : ARENA_NEW(&spare_arena, Worker);
    pool.spares = worker->next_spare;
    worker->is_spare = true;
    pthread_mutex_unlock(&pool.lock);
    return worker;
}

void pool_call_helpers(ExecRun *run)
{
    run->has_helpers = run->has_rivals = true;
    if (pool.helpers + 1 < run->jobs)
        hire(run->jobs - 1);
    pthread_mutex_lock(&pool.lock);
    pool.run = run;
    pool.calls++;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.called);
}

void pool_wait_for_helpers(void)
{
    // The helpers are on their last blocks, and usually finish sooner than a sleep would.
    enum { LOOKS_BEFORE_SLEEP = 1 << 14 };
    for (unsigned i = 0; i < LOOKS_BEFORE_SLEEP && pool.busy; i++)
        continue;
    pthread_mutex_lock(&pool.lock);
    pool.run = NULL;
    while (pool.busy)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void pool_release(Worker *worker)
{
    if (!worker->is_spare) {
        pthread_mutex_unlock(&pool.turn);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    worker->next_spare = pool.spares;
    pool.spares = worker;
    pthread_mutex_unlock(&pool.lock);
}

unsigned exec_default_jobs(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return MIN((unsigned)CPU_COUNT(&cores), EXEC_MOST_JOBS);
}

unsigned exec_helper_count(void)
{
    return pool.helpers;
}
