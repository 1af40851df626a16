// The jobs are one list, in the order they were submitted. A stream has no list of its own, so it
// can be destroyed while its work goes on.
#include "standin/cudart/queue.h"

Queue queue;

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
    Job *job = OBJECT_NEW(Job, OBJECT_JOB);
    *job = (Job){job->object, queue.newest, NULL, *work, call};
    job->follows_host = job_is_host(job);
    follow(job, after);
    if (!job->ahead)
        ARRAY_PUSH(&runtime.arena, &queue.ready, job);
    *(job->older ? &job->older->newer : &queue.oldest) = job;
    queue.count++;
    return queue.newest = job;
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
    ARRAY_PUSH(&runtime.arena, &queue.running, job);
}

void queue_remove(Job *job)
{
    take_out(&queue.running, job);
    ARRAY_EACH (follower, &job->followers)
        if (!--(*follower)->ahead)
            ARRAY_PUSH(&runtime.arena, &queue.ready, *follower);
    *(job->older ? &job->older->newer : &queue.oldest) = job->newer;
    *(job->newer ? &job->newer->older : &queue.newest) = job->older;
    queue.count--;
    object_free(&job->object);
}

Ticket queue_join(Ticket first, Ticket second)
{
    if (!queue_job(first) || first.serial == second.serial)
        return second;
    if (!queue_job(second))
        return first;
    Job *join = queue_add(&(Work){cudaGraphNodeTypeEmpty}, queue_job(first)->call, first);
    follow(join, second);
    return object_remember(&join->object);
}

static bool is_legacy(const Call *place)
{
    return !place->stream;
}

// The legacy stream waits for the blocking streams of its device, and they for it.
static bool takes_turns(const Job *job, const Line *line)
{
    return job->stream && job->call.device == line->place.device && !job->call.non_blocking &&
           !line->place.non_blocking && (is_legacy(&job->call) || is_legacy(&line->place));
}

Ticket queue_ahead(Line line)
{
    Ticket ahead = {0};
    for (Job *job = queue.newest; job; job = job->older) {
        if (job->stream != line.stream && !takes_turns(job, &line))
            continue;
        ahead = queue_join(ahead, object_remember(&job->object));
        // Either of these follows all the older ones already.
        if (job->stream == line.stream || is_legacy(&job->call))
            break;
    }
    return ahead;
}

Job *queue_last(Line line, uint64_t serial)
{
    for (Job *job = queue.newest; job; job = job->older) {
        bool counts = line.stream ? job->stream == line.stream ||
                                        (is_legacy(&line.place) && takes_turns(job, &line))
                                  : job->stream && job->call.device == line.place.device;
        if (counts && job->object.serial <= serial)
            return job;
    }
    return NULL;
}
