// Sorts ranks into jobs, and judges how evenly each job shares its work.
#include "report/ranks.h"

#include "support/bits.h"
#include "support/text.h"

static const double UNEVEN = 1.1; // as for a warning, the gain that is worth having

static ReportRank *find_rank(const ReportJob *job, uint32_t number)
{
    ARRAY_EACH (rank, &job->ranks)
        if (rank->rank == number)
            return rank;
    return NULL;
}

static bool has_room_for(const ReportJob *job, const ReportJob *part)
{
    if (job->name != part->name || job->size != part->size ||
        !text_equal(job->device, part->device))
        return false;
    ARRAY_EACH (added, &part->ranks)
        if (!job->name && find_rank(job, added->rank))
            return false;
    return true;
}

void ranks_add(Arena *arena, Report *report, const ReportJob *part)
{
    size_t i = 0;
    while (i < report->jobs.count && !has_room_for(&report->jobs.items[i], part))
        i++;
    if (i == report->jobs.count)
        ARRAY_PUSH(arena, &report->jobs, (ReportJob){part->device, part->size, .name = part->name});
    ReportJob *job = &report->jobs.items[i];
    ARRAY_EACH (rank, &part->ranks) {
        ReportRank *sum = job->name ? find_rank(job, rank->rank) : NULL;
        if (!sum)
            sum = ARRAY_PUSH(arena, &job->ranks, (ReportRank){rank->rank});
        sum->launches += rank->launches;
        sum->warp_instructions += rank->warp_instructions;
        sum->kernels_us += rank->kernels_us;
        sum->total_us += rank->total_us;
        sum->repaired_us += rank->repaired_us;
    }
}

typedef struct JobTimes {
    double sum_us, longest_us;
} JobTimes;

static JobTimes times_of(const ReportJob *job, bool is_repaired)
{
    JobTimes times = {0};
    ARRAY_EACH (rank, &job->ranks) {
        double us = is_repaired ? rank->repaired_us : rank->total_us;
        times.sum_us += us;
        times.longest_us = MAX(times.longest_us, us);
    }
    return times;
}

static double overlap_us(const Report *report, const char *device, bool is_repaired)
{
    double us = 0;
    ARRAY_EACH (job, &report->jobs) {
        JobTimes times = times_of(job, is_repaired);
        us += text_equal(job->device, device) ? times.sum_us - times.longest_us : 0;
    }
    return us;
}

double ranks_overlap_us(const Report *report, const char *device)
{
    return overlap_us(report, device, false);
}

double ranks_repaired_overlap_us(const Report *report, const char *device)
{
    return overlap_us(report, device, true);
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

// "4 ranks", or "the 3 ranks seen, of 4," if some used no GPU or are in another report.
static const char *count_ranks(Arena *arena, const ReportJob *job)
{
    size_t count = job->ranks.count;
    return count < job->size ? arena_format(arena, "the %zu ranks seen, of %u,", count, job->size)
                             : text_plural(arena, count, "rank", "ranks");
}

// By its work if that stands out, and otherwise by the fastest rank's time.
static const char *contrast_slowest(Arena *arena, const ReportRanks *sorted)
{
    const ReportRank *slowest = sorted->items, *median = &sorted->items[sorted->count / 2];
    const ReportRank *fastest = &sorted->items[sorted->count - 1];
    double work = (double)slowest->warp_instructions, usual = (double)median->warp_instructions;
    if (usual > 0 && work >= UNEVEN * usual)
        return arena_format(arena, "has %.1fx the work of the %s rank", work / usual,
                            sorted->count > 2 ? "median" : "other");
    return arena_format(arena, "rank %u only %s", fastest->rank,
                        text_time(arena, fastest->total_us));
}

static const char *summarise(Arena *arena, const ReportJob *job, const ReportRanks *sorted,
                             bool is_complete)
{
    const ReportRank *slowest = sorted->items;
    const char *subject =
        arena_format(arena, "%s%s", is_complete ? "" : "in what ran, ", count_ranks(arena, job));
    if (job->imbalance < UNEVEN)
        return arena_format(arena, "%s are balanced: the slowest, rank %u, takes %.2fx the mean",
                            subject, slowest->rank, job->imbalance);
    return arena_format(arena,
                        "%s are imbalanced: rank %u takes %s, and %s; shared evenly, the job would "
                        "be %.1fx faster (%s)",
                        subject, slowest->rank, text_time(arena, slowest->total_us),
                        contrast_slowest(arena, sorted), job->imbalance,
                        text_time(arena, slowest->total_us / job->imbalance));
}

void ranks_settle(Arena *arena, Report *report)
{
    ARRAY_EACH (job, &report->jobs) {
        ARRAY_SORT(&job->ranks, by_number);
        ReportRanks sorted = ranks_by_time(arena, job);
        JobTimes times = times_of(job, false);
        job->total_us = times.longest_us;
        job->slowest_rank = sorted.count ? sorted.items[0].rank : 0;
        job->imbalance =
            times.sum_us > 0 ? times.longest_us * (double)sorted.count / times.sum_us : 1;
        job->summary = sorted.count > 1 ? summarise(arena, job, &sorted, report->complete) : NULL;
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
