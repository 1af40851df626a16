// Runs numbered tasks on threads. Each thread takes the next task that is left, so all are done
// even if no thread can be started.
#include "support/parallel.h"

#include "support/bits.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 256 };

typedef struct ParallelLoop {
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
    atomic_size_t next;
} ParallelLoop;

static void *work(void *context)
{
    ParallelLoop *loop = context;
    for (size_t index; (index = loop->next++) < loop->count;)
        loop->task(loop->context, index);
    return NULL;
}

void parallel_for(size_t count, size_t jobs, void (*task)(void *context, size_t index),
                  void *context)
{
    ParallelLoop loop = {count, task, context};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0, wanted = MIN(MIN(jobs, count), MOST_THREADS);
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &loop) == 0)
        started++;
    work(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
}
