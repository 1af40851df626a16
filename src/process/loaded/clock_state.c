// Keeps the modelled clock (process/model_clock.h). Its time is the real one, less all the time for
// which it has stood, plus all that it has been moved by. clock_reads.c and clock_waits.c wrap
// libc.
#include "process/loaded/clock_state.h"

#include "support/bits.h"

#include <stdatomic.h>

// A brake is one word, so that it needs no lock. Its top bits count the processes that hold it. If
// there are any, the rest are the low bits of the time at which it stands; if not, all time lost.
#define HOLDER (UINT64_C(1) << 52)
#define TIME_BITS (HOLDER - 1)

// A stretch between two stops that is shorter than this is taken to keep one core busy. The real
// count would include our workers, whose time the system books only at its next tick.
enum { SHORT_STRETCH = 1000000 };

typedef struct BrakeInUse {
    ClockBrake *brake;
    _Atomic int64_t offset; // makes up for the change from another
} BrakeInUse;

// The CPU time of the process, or of a thread.
typedef struct CpuWatch {
    atomic_bool stands;
    _Atomic int64_t banked;                    // before the current stretch, and by moves
    _Atomic int64_t started_wall, started_cpu; // that stretch
    _Atomic int64_t last_read;
} CpuWatch;

static ClockBrake own_brake;
static BrakeInUse own = {&own_brake}, shared, *_Atomic in_use = &own;
static _Atomic int64_t moved, promised, last_read;
static CpuWatch process_watch;
static _Thread_local CpuWatch thread_watch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for stopping and starting
static atomic_int holds;                                 // working threads, and 1 if `waiting`
static atomic_bool waiting;

int64_t clock_real(clockid_t id)
{
    struct timespec time = {0};
    NEXT(clock_gettime)(id, &time);
    return nanoseconds_of(time);
}

static int64_t braked(ClockBrake *brake)
{
    uint64_t state;
    int64_t real;
    do {
        state = *brake;
        real = clock_real(CLOCK_MONOTONIC);
    } while (state != *brake);
    return real - (int64_t)(state < HOLDER ? state : ((uint64_t)real - state) & TIME_BITS);
}

// The same subtraction turns the time lost into the time at which it stands, and back.
static void hold_brake(ClockBrake *brake, bool is_held)
{
    uint64_t state = *brake, next;
    do {
        next = is_held ? state + HOLDER : state - HOLDER;
        if (state < HOLDER || next < HOLDER)
            next =
                (next & ~TIME_BITS) | (((uint64_t)clock_real(CLOCK_MONOTONIC) - state) & TIME_BITS);
    } while (!atomic_compare_exchange_weak(brake, &state, next));
}

static int64_t unmoved_time(void)
{
    const BrakeInUse *used = in_use;
    return braked(used->brake) + used->offset;
}

static int64_t now(void)
{
    return unmoved_time() + moved;
}

static int64_t raise_to(_Atomic int64_t *highest, int64_t value)
{
    int64_t old = *highest;
    while (old < value && !atomic_compare_exchange_weak(highest, &old, value)) {
    }
    return MAX(old, value);
}

static int64_t stretch(const CpuWatch *watch, clockid_t id)
{
    int64_t wall = unmoved_time() - watch->started_wall;
    return watch->started_wall && wall < SHORT_STRETCH ? wall : clock_real(id) - watch->started_cpu;
}

static int64_t read_watch(CpuWatch *watch, clockid_t id)
{
    int64_t banked = watch->banked; // first, or a stretch that is ending could count twice
    return raise_to(&watch->last_read, banked + (watch->stands ? 0 : stretch(watch, id)));
}

static void hold_watch(CpuWatch *watch, clockid_t id, bool is_held)
{
    if (is_held) {
        watch->stands = true;
        watch->banked += stretch(watch, id);
    } else {
        watch->started_cpu = clock_real(id);
        watch->started_wall = unmoved_time();
        watch->stands = false;
    }
}

// CUDA spins while it waits, so the time counts as the CPU's too.
static void move(int64_t by)
{
    moved += by;
    process_watch.banked += by;
    thread_watch.banked += by;
}

static void keep_promise(void)
{
    for (int64_t before = moved, late; promised && (late = promised - unmoved_time() - before) > 0;)
        if (atomic_compare_exchange_weak(&moved, &before, before + late))
            return;
}

// The exact clock that counts from the same moment, or -1.
static clockid_t epoch_of(clockid_t id)
{
    switch (id) {
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE: return CLOCK_MONOTONIC;
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM: return CLOCK_REALTIME;
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM: return CLOCK_BOOTTIME;
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_TAI: return id;
    default: return -1;
    }
}

bool clock_is_wall(clockid_t id)
{
    return epoch_of(id) >= 0;
}

// It is measured once, so that every wall clock moves as CLOCK_MONOTONIC does.
static int64_t lead_of(clockid_t epoch)
{
    static _Atomic int64_t leads[CLOCK_TAI + 1];
    if (epoch != CLOCK_MONOTONIC && !leads[epoch]) {
        int64_t unset = 0, lead = (clock_real(epoch) - clock_real(CLOCK_MONOTONIC)) | 1;
        atomic_compare_exchange_strong(&leads[epoch], &unset, lead);
    }
    return leads[epoch];
}

int64_t clock_modelled(clockid_t id)
{
    if (!clock_is_wall(id))
        return read_watch(id == CLOCK_THREAD_CPUTIME_ID ? &thread_watch : &process_watch, id);
    int64_t lead = lead_of(epoch_of(id));
    keep_promise();
    return raise_to(&last_read, now()) + lead;
}

bool clock_stands(void)
{
    return *in_use->brake >= HOLDER;
}

// A working thread, in a signal handler, would wait for itself. And a queued kernel may be waiting
// for what the sleeper does next.
bool clock_prolongs_waits(void)
{
    return !thread_watch.stands && !waiting;
}

// ---- For the stand-in. The brake goes on first and comes off last, to hide the cost of the rest.

static void hold(bool is_held, bool by_thread)
{
    pthread_mutex_lock(&lock);
    bool is_change = is_held ? !holds++ : !--holds;
    if (is_change && is_held)
        hold_brake(in_use->brake, true);
    if (by_thread)
        hold_watch(&thread_watch, CLOCK_THREAD_CPUTIME_ID, is_held);
    if (is_change)
        hold_watch(&process_watch, CLOCK_PROCESS_CPUTIME_ID, is_held);
    if (is_change && !is_held)
        hold_brake(in_use->brake, false);
    pthread_mutex_unlock(&lock);
}

static void set_working(bool is_working)
{
    if (thread_watch.stands != is_working)
        hold(is_working, true);
}

static void set_waiting(bool is_waiting)
{
    if (atomic_exchange(&waiting, is_waiting) != is_waiting)
        hold(is_waiting, false);
}

static void change_to(BrakeInUse *next, int64_t time)
{
    next->offset = time - braked(next->brake);
    in_use = next;
}

static void share(ClockBrake *brake)
{
    pthread_mutex_lock(&lock);
    BrakeInUse *old = in_use, *next = brake ? &shared : &own;
    if (next != old) {
        shared.brake = brake ?: shared.brake;
        if (holds)
            hold_brake(next->brake, true);
        change_to(next, unmoved_time());
        if (holds)
            hold_brake(old->brake, false);
    }
    pthread_mutex_unlock(&lock);
}

// The threads that held the clock are not in the child, whose CPU time starts anew.
static void start_child(void)
{
    int64_t time = unmoved_time();
    own_brake = 0;
    change_to(&own, time);
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    holds = 0;
    waiting = false;
    process_watch = thread_watch = (CpuWatch){0};
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_child);
}

static const RealTime *real(void)
{
    static RealTime functions;
    functions = (RealTime){NEXT(clock_gettime), NEXT(clock_nanosleep), NEXT(pthread_cond_clockwait),
                           NEXT(pthread_mutex_clocklock), NEXT(sem_clockwait)};
    return &functions;
}

static int64_t get_last_read(void)
{
    return last_read;
}

static void promise(int64_t moment)
{
    raise_to(&promised, moment);
}

const ModelClock warplint_model_clock = {real, set_working,   set_waiting, share,
                                         now,  get_last_read, move,        promise};
