// Sorts ranks into jobs, and judges how evenly each job shares its work.
#include "report/ranks.h"

#include "support/bits.h"
#include "support/text.h"

static const double UNEVEN = 1.1; // as for a warning, the gain that is worth having

static bool has_room_for(const ReportJob *job, const ReportJob *part)
{
    if (job->size != part->size || !text_equal(job->device, part->device))
        return false;
    ARRAY_EACH (added, &part->ranks)
        ARRAY_EACH (known, &job->ranks)
            if (known->rank == added->rank)
                return false;
    return true;
}

void ranks_add(Arena *arena, Report *report, const ReportJob *part)
{
    size_t i = 0;
    while (i < report->jobs.count && !has_room_for(&report->jobs.items[i], part))
        i++;
    if (i == report->jobs.count)
        ARRAY_PUSH(arena, &report->jobs, (ReportJob){part->device, part->size});
    ARRAY_EACH (rank, &part->ranks)
        ARRAY_PUSH(arena, &report->jobs.items[i].ranks, *rank);
}

typedef struct JobTimes {
    double sum_us, longest_us;
} JobTimes;

static JobTimes times_of(const ReportJob *job)
{
    JobTimes times = {0};
    ARRAY_EACH (rank, &job->ranks) {
        times.sum_us += rank->total_us;
        times.longest_us = MAX(times.longest_us, rank->total_us);
    }
    return times;
}

double ranks_overlap_us(const Report *report, const char *device)
{
    double us = 0;
    ARRAY_EACH (job, &report->jobs) {
        JobTimes times = times_of(job);
        us += text_equal(job->device, device) ? times.sum_us - times.longest_us : 0;
    }
    return us;
}

static int by_number(const void *first, const void *second)
{
    const ReportRank *a = first, *b = second;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int slowest_first(const void *first, const void *second)
{
    const ReportRank *a = first, *b = second;
    return a->total_us != b->total_us ? (a->total_us > b->total_us ? -1 : 1) : by_number(a, b);
}

ReportRanks ranks_by_time(Arena *arena, const ReportJob *job)
{
    ReportRanks sorted = {0};
    ARRAY_EACH (rank, &job->ranks)
        ARRAY_PUSH(arena, &sorted, *rank);
    ARRAY_SORT(&sorted, slowest_first);
    return sorted;
}

// "4 ranks", or "3 of 4 ranks" if some used no GPU or are in another report.
static const char *count_ranks(Arena *arena, const ReportJob *job)
{
    size_t count = job->ranks.count;
    return count < job->size ? arena_format(arena, "%zu of %u ranks", count, job->size)
                             : text_plural(arena, count, "rank", "ranks");
}

static const char *summarise(Arena *arena, const ReportJob *job, const ReportRanks *sorted)
{
    const ReportRank *slowest = sorted->items, *median = &sorted->items[sorted->count / 2];
    if (job->imbalance < UNEVEN)
        return arena_format(arena, "%s are balanced: the slowest, rank %u, takes %.2fx the mean",
                            count_ranks(arena, job), slowest->rank, job->imbalance);
    Text text = {arena};
    text_addf(&text, "%s are imbalanced: rank %u takes %s", count_ranks(arena, job), slowest->rank,
              text_time(arena, slowest->total_us));
    if (median->warp_instructions > 0)
        text_addf(&text, ", and has %.1fx the work of the median rank",
                  (double)slowest->warp_instructions / (double)median->warp_instructions);
    text_addf(&text, "; shared evenly, the job would be %.1fx faster (%s)", job->imbalance,
              text_time(arena, slowest->total_us / job->imbalance));
    return text_string(&text);
}

void ranks_settle(Arena *arena, Report *report)
{
    ARRAY_EACH (job, &report->jobs) {
        ARRAY_SORT(&job->ranks, by_number);
        ReportRanks sorted = ranks_by_time(arena, job);
        JobTimes times = times_of(job);
        job->total_us = times.longest_us;
        job->slowest_rank = sorted.count ? sorted.items[0].rank : 0;
        job->imbalance =
            times.sum_us > 0 ? times.longest_us * (double)sorted.count / times.sum_us : 1;
        job->summary = sorted.count > 1 ? summarise(arena, job, &sorted) : NULL;
    }
}

bool ranks_are_shown(const Report *report, const ReportJob *job)
{
    return job->summary && text_equal(job->device, report->device);
}

static double lost_us(const ReportJob *job)
{
    return job->total_us - job->total_us / job->imbalance;
}

const char *ranks_remark(const Report *report)
{
    const ReportJob *worst = NULL;
    ARRAY_EACH (job, &report->jobs)
        if (ranks_are_shown(report, job) && job->imbalance >= UNEVEN &&
            (!worst || lost_us(job) > lost_us(worst)))
            worst = job;
    return worst ? worst->summary : NULL;
}
