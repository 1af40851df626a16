// Counts the signals that ask warplint to stop.
#include "process/interrupt.h"

#include "process/process.h"
#include "process/watchdog.h"
#include "support/bits.h"

#include <signal.h>

static volatile sig_atomic_t signals_taken;

static void note_interrupt(int number)
{
    if (++signals_taken >= 2)
        signal(number, SIG_DFL);
}

// A terminal signals both us and the front (guardian.h), and `kill` only the front.
int interrupt_count(void)
{
    return MAX(signals_taken, watchdog_interrupts());
}

void interrupt_catch(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    process_catch(numbers, COUNT_OF(numbers), note_interrupt);
    signal(SIGCHLD, SIG_DFL); // if whoever started us ignored it, no child's status would be kept
    watchdog_heed_interrupts();
}

bool interrupt_has_come(void)
{
    return interrupt_count() > 0;
}
