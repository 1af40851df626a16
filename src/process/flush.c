// Flushes the program's output streams from a signal handler. That is safe enough: it allocates
// nothing, and a stream's buffer is sound at every moment but one, when `write` has sent it and the
// stream has not yet marked it empty. A flush then would print it twice, so the signal is
// postponed.
#include "process/flush.h"

#include "process/process.h"
#include "support/bits.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LOCK_WAIT_MS = 100, MOST_POSTPONEMENTS = 500, POSTPONED_NS = 200000 };

// glibc's list of open streams. fflush(NULL) would wait for the lock of every stream, even of one
// that a thread is reading.
extern FILE *all_streams __asm__("_IO_list_all");

// std::cout, std::clog, std::wcout and their flush methods. Null unless the program uses C++.
extern void *cpp_out __asm__("_ZSt4cout") __attribute__((weak));
extern void *cpp_log __asm__("_ZSt4clog") __attribute__((weak));
extern void *cpp_wide_out __asm__("_ZSt5wcout") __attribute__((weak));
typedef void *CppFlush(void *stream);
extern CppFlush cpp_flush __asm__("_ZNSo5flushEv") __attribute__((weak));
extern CppFlush cpp_wide_flush __asm__("_ZNSt13basic_ostreamIwSt11char_traitsIwEE5flushEv")
    __attribute__((weak));

// The only process that flushes. A forked child's buffers may hold what its parent printed.
static pid_t owner;

// Flushes even without the lock, since one that stays taken belongs to a thread which the signal
// has stopped. Yields whether the lock was free.
static bool flush_stream(FILE *stream)
{
    bool locked = false;
    for (int waited = 0; waited < LOCK_WAIT_MS && !(locked = !ftrylockfile(stream)); waited++)
        poll(NULL, 0, 1);
    fflush_unlocked(stream);
    if (locked)
        funlockfile(stream);
    return locked;
}

// A stream that was never constructed is all zeros.
static void flush_cpp_stream(CppFlush *flush, void **stream)
{
    if (flush && stream && *stream)
        flush(stream);
}

void flush_all_streams(void)
{
    // C++'s streams may pass their flush on to C's, and take the lock.
    bool are_free = true;
    for (FILE *stream = all_streams; stream; stream = stream->_chain)
        if (stream == stdout || stream == stderr || (__fwriting(stream) && __fpending(stream)))
            are_free &= flush_stream(stream);
    if (!are_free)
        return;
    flush_cpp_stream(cpp_flush, &cpp_out);
    flush_cpp_stream(cpp_flush, &cpp_log);
    flush_cpp_stream(cpp_wide_flush, &cpp_wide_out);
}

// Whether the thread has just come back from a system call that may have written something.
static bool has_just_written(const ucontext_t *context)
{
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] > 0;
#else
    const uint32_t system_call = 0xd4000001, *next = (const uint32_t *)context->uc_mcontext.pc;
    return next[-1] == system_call && (int64_t)context->uc_mcontext.regs[0] > 0;
#endif
}

bool flush_postpone(int number, const void *context)
{
    static atomic_int postponements;
    if (!has_just_written(context) || postponements++ >= MOST_POSTPONEMENTS)
        return false;
    int earlier_errno = errno, timer; // the C library's timer_create may allocate
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec shortly = {.it_value.tv_nsec = POSTPONED_NS};
    bool postponed = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
                     syscall(SYS_timer_settime, timer, 0, &shortly, NULL) == 0;
    errno = earlier_errno;
    return postponed;
}

void flush_and_die(int number, siginfo_t *details, void *context)
{
    (void)details;
    static atomic_flag is_flushing = ATOMIC_FLAG_INIT;
    if (flush_postpone(number, context) || atomic_flag_test_and_set(&is_flushing))
        return;
    if (getpid() == owner)
        flush_all_streams();
    process_die_of(number);
}

void flush_on_signals(void)
{
    owner = getpid();
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction ours = {.sa_sigaction = flush_and_die, .sa_flags = SA_SIGINFO | SA_RESTART},
                     theirs;
    sigfillset(&ours.sa_mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &theirs) == 0 && theirs.sa_handler == SIG_DFL)
            sigaction(numbers[i], &ours, NULL);
}
