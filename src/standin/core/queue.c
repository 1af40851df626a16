// The jobs are one list, in the order they were submitted. A stream has no list of its own, so it
// can be destroyed while its work goes on.
#include "standin/core/queue.h"

#include "standin/core/state.h"

JobQueue queue = {.startable = PTHREAD_COND_INITIALIZER};

static void follow(Job *job, Ticket ticket)
{
    Job *before = queue_job(ticket);
    if (!before)
        return;
    job->ahead++;
    job->follows_host |= before->follows_host;
    ARRAY_PUSH(&before->object.arena, &before->followers, job);
}

Job *queue_add(const Work *work, Call call, Ticket after)
{
    Job *job = OBJECT_NEW(Job, OBJECT_JOB, NO_GPU);
    *job = (Job){job->object, queue.newest, NULL, *work, call};
    job->follows_host = job_is_host(job);
    follow(job, after);
    if (!job->ahead)
        ARRAY_PUSH(&core.arena, &queue.ready, job);
    *(job->older ? &job->older->newer : &queue.oldest) = job;
    queue.count++;
    return queue.newest = job;
}

// As in NVIDIA's driver, a GPU's host functions run one at a time.
static bool can_start(const Job *job)
{
    ARRAY_EACH (other, &queue.running)
        if (job_is_host(job) && job_is_host(*other) && job->call.device == (*other)->call.device)
            return false;
    return true;
}

Job *queue_next(void)
{
    Job *oldest = NULL;
    ARRAY_EACH (job, &queue.ready)
        if ((!oldest || (*job)->object.serial < oldest->object.serial) && can_start(*job))
            oldest = *job;
    return oldest;
}

static void take_out(Jobs *jobs, const Job *job)
{
    ARRAY_EACH (each, jobs)
        if (*each == job)
            *each = jobs->items[--jobs->count];
}

void queue_start(Job *job)
{
    job->is_running = true;
    take_out(&queue.ready, job);
    ARRAY_PUSH(&core.arena, &queue.running, job);
}

void queue_remove(Job *job)
{
    take_out(&queue.running, job);
    ARRAY_EACH (follower, &job->followers)
        if (!--(*follower)->ahead)
            ARRAY_PUSH(&core.arena, &queue.ready, *follower);
    *(job->older ? &job->older->newer : &queue.oldest) = job->newer;
    *(job->newer ? &job->newer->older : &queue.newest) = job->older;
    queue.count--;
    object_free(&job->object);
}

void queue_wake(void)
{
    if (queue_next())
        pthread_cond_signal(&queue.startable);
    pthread_cond_broadcast(&core.changed);
}

Ticket queue_join(Ticket first, Ticket second)
{
    if (!queue_job(first) || first.serial == second.serial)
        return second;
    if (!queue_job(second))
        return first;
    Job *join = queue_add(&(Work){WORK_EMPTY}, queue_job(first)->call, first);
    follow(join, second);
    return object_link(&join->object);
}

static bool is_legacy(const Call *place)
{
    return !place->stream;
}

// The legacy stream waits for the blocking streams of its GPU, and they for it.
static bool takes_turns(const Job *job, const StreamScope *scope)
{
    return job->stream && job->call.device == scope->place.device && !job->call.non_blocking &&
           !scope->place.non_blocking && (is_legacy(&job->call) || is_legacy(&scope->place));
}

Ticket queue_ahead(StreamScope scope)
{
    Ticket ahead = {0};
    for (Job *job = queue.newest; job; job = job->older) {
        if (job->stream != scope.stream && !takes_turns(job, &scope))
            continue;
        ahead = queue_join(ahead, object_link(&job->object));
        // A job of this stream or of the legacy one follows all the older ones already.
        if (job->stream == scope.stream || is_legacy(&job->call))
            break;
    }
    return ahead;
}

Job *queue_last(StreamScope scope, uint64_t serial)
{
    for (Job *job = queue.newest; job; job = job->older) {
        bool counts = scope.stream ? job->stream == scope.stream ||
                                         (is_legacy(&scope.place) && takes_turns(job, &scope))
                                   : job->stream && job->call.device == scope.place.device;
        if (counts && job->object.serial <= serial)
            return job;
    }
    return NULL;
}
