// The pool of threads that run a launch's blocks. The threads are made when first needed, take none
// of the program's signals, and are forgotten in the child of a fork. Waking a thread takes as long
// as a short launch does, so a thread that waits stays awake for a while, as long as that has been
// paying and no one else wants its core.
#include "exec/pool.h"

#include "exec/worker.h"
#include "process/process.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>

enum {
    RUNG_BY_EACH = 4, // helpers that a thread wakes, so that they do not all wait for the first
    LONG_WAITS_BEFORE_SLEEP = 2,
    MOST_SLEEPS_OWED = 63,
    PAUSES_BETWEEN_LOOKS = 16, // in which a thread that shares the core has all of it
};

// In seconds. A yield that takes as long as a spell has let another thread run.
static const double LONGEST_AWAKE = 2e-3, SPELL_BETWEEN_YIELDS = 100e-6;

// What one thread waits on.
typedef struct Bell {
    sem_t rings;
    unsigned long_waits; // in a row
    // When its core is wanted it goes straight to sleep, for twice as many waits each time.
    unsigned sleeps_owed, next_owed;
} Bell;

typedef struct Helper {
    _Alignas(2 * CACHE_LINE) Bell bell;
    _Atomic(ExecRun *) call; // until it is answered or withdrawn
    Shift shift;
} Helper;

typedef struct ThreadPool {
    pthread_mutex_t turn; // held for a whole launch
    pthread_mutex_t lock; // guards `spares`
    Worker *spares;
    unsigned helpers, called; // threads made, and those that this launch has asked for
    _Alignas(2 * CACHE_LINE) Bell finished; // rung by each helper that answered
} ThreadPool;

#define EMPTY_POOL                                           \
    {                                                        \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER \
    }

static ThreadPool pool = EMPTY_POOL;
static Arena arena;
// By index. The launching thread is worker 0, and no helper.
static Worker *workers[EXEC_MOST_JOBS];
static Helper helpers[EXEC_MOST_JOBS];

static void forget_helpers(void)
{
    pool = (ThreadPool)EMPTY_POOL;
}

static bool listen_awake(Bell *bell, double start)
{
    for (double spell_start = start; sem_trywait(&bell->rings) != 0;) {
#ifdef __x86_64__
        for (unsigned i = 0; i < PAUSES_BETWEEN_LOOKS; i++)
            __builtin_ia32_pause();
#endif
        double now = process_clock();
        if (now - spell_start < SPELL_BETWEEN_YIELDS)
            continue;
        sched_yield();
        spell_start = process_clock();
        if (spell_start - now > SPELL_BETWEEN_YIELDS) {
            bell->sleeps_owed = bell->next_owed;
            bell->next_owed = MIN(2 * bell->next_owed + 1, MOST_SLEEPS_OWED);
            return false;
        }
        if (now - start > LONGEST_AWAKE)
            return false;
    }
    bell->next_owed /= 2;
    return true;
}

static void wait_for(Bell *bell)
{
    double start = process_clock();
    bool sleeps = bell->sleeps_owed || bell->long_waits >= LONG_WAITS_BEFORE_SLEEP;
    bell->sleeps_owed -= bell->sleeps_owed > 0;
    if (sleeps || !listen_awake(bell, start))
        while (sem_wait(&bell->rings) != 0)
            continue;
    bell->long_waits = process_clock() - start > LONGEST_AWAKE ? bell->long_waits + 1 : 0;
}

static void ring_after(unsigned index)
{
    unsigned first = index * RUNG_BY_EACH + 1;
    for (unsigned next = first; next < first + RUNG_BY_EACH && next <= pool.called; next++)
        sem_post(&helpers[next].bell.rings);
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
    Helper *helper = &helpers[worker->index];
    for (;;) {
        wait_for(&helper->bell);
        ExecRun *run = atomic_exchange(&helper->call, NULL);
        if (!run)
            continue;
        ring_after(worker->index);
        worker_begin(&helper->shift, worker, run);
        worker_run(&helper->shift);
        worker_end(&helper->shift);
        sem_post(&pool.finished.rings);
    }
    return NULL;
}

// With fewer threads than were asked for, the launch is only slower.
static void hire(unsigned count)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!pool.helpers)
        sem_init(&pool.finished.rings, 0, 0);
    for (pthread_t thread; pool.helpers < count; pool.helpers++) {
        helpers[pool.helpers + 1] = (Helper){0};
        sem_init(&helpers[pool.helpers + 1].bell.rings, 0, 0);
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
    pool.called = MIN(pool.helpers, run->jobs - 1);
    // Last first, since a helper that is awake passes on its call at once.
    for (unsigned index = pool.called; index; index--)
        atomic_store_explicit(&helpers[index].call, run, memory_order_release);
    ring_after(0);
}

void pool_wait_for_helpers(void)
{
    const Shift *shifts[EXEC_MOST_JOBS];
    unsigned answered = 0;
    for (unsigned index = 1; index <= pool.called; index++)
        if (!atomic_exchange(&helpers[index].call, NULL))
            shifts[answered++] = &helpers[index].shift;
    for (unsigned i = 0; i < answered; i++)
        wait_for(&pool.finished);
    for (unsigned i = 0; i < answered; i++)
        worker_hand_in(shifts[i]);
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
