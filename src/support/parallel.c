// Each thread takes the next task that is left, so the work is done even if none can be started.
#include "support/parallel.h"

#include "support/bits.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 256 };

typedef struct Crew {
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
    atomic_size_t next;
} Crew;

static void *work(void *context)
{
    Crew *crew = context;
    for (size_t index; (index = crew->next++) < crew->count;)
        crew->task(crew->context, index);
    return NULL;
}

void parallel_for(size_t count, size_t jobs, void (*task)(void *context, size_t index),
                  void *context)
{
    Crew crew = {count, task, context};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0, wanted = MIN(MIN(jobs, count), MOST_THREADS);
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &crew) == 0)
        started++;
    work(&crew);
    while (started)
        pthread_join(helpers[--started], NULL);
}
