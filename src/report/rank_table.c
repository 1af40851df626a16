// Prints the ranks of each job. Of many, the slowest say most, beside the median and the fastest.
#include "report/rank_table.h"

#include "report/ranks.h"
#include "report/wording.h"
#include "support/bits.h"

enum { MOST_JOBS = 3, MOST_RANKS = 8, SLOWEST_SHOWN = 4 }; // that are printed without --all

static void add_row(Table *table, const ReportJob *job, const ReportRank *rank, const char *place)
{
    Arena *arena = table->arena;
    uint64_t work = rank->warp_instructions;
    table_cell(table, STYLE_PLAIN, arena_format(arena, "%u", rank->rank));
    table_cell(table, STYLE_PLAIN, text_count(arena, rank->launches));
    table_cell(table, STYLE_PLAIN, work ? text_count(arena, work) : NULL);
    table_cell(table, STYLE_PLAIN, text_time(arena, rank->kernels_us));
    table_cell(table, STYLE_PLAIN, text_time(arena, rank->total_us));
    table_cell(table, STYLE_PLAIN,
               job->total_us > 0 ? render_percent(arena, 100 * rank->total_us / job->total_us)
                                 : NULL);
    table_cell(table, STYLE_FAINT, place);
}

static void print_job(Terminal *terminal, const ReportJob *job, bool all)
{
    static const char *const headings[] = {
        "rank",          "launches", "warp instructions", "in kernels", "with copies and calls",
        "of the slowest"};
    Arena *arena = terminal->text->arena;
    Table table = {arena};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_column(&table, headings[i], true);
    table_column(&table, "place", false);
    size_t count = job->ranks.count;
    bool is_whole = all || count <= MOST_RANKS;
    if (is_whole) {
        ARRAY_EACH (rank, &job->ranks)
            add_row(&table, job, rank, NULL);
    } else {
        ReportRanks sorted = ranks_by_time(arena, job);
        for (size_t i = 0; i < SLOWEST_SHOWN; i++)
            add_row(&table, job, &sorted.items[i], i ? NULL : "slowest");
        add_row(&table, job, &sorted.items[count / 2], "median");
        add_row(&table, job, &sorted.items[count - 1], "fastest");
    }
    terminal_print(terminal, STYLE_PLAIN, "\n");
    table_print(terminal, &table);
    if (!is_whole)
        terminal_print(terminal, STYLE_FAINT, "and %zu more ranks; --all lists them\n",
                       count - SLOWEST_SHOWN - 2);
}

static int longest_first(const void *first, const void *second)
{
    const ReportJob *a = *(const ReportJob *const *)first, *b = *(const ReportJob *const *)second;
    return a->total_us != b->total_us ? (a->total_us > b->total_us ? -1 : 1) : (a > b) - (a < b);
}

void rank_table_print(Terminal *terminal, const Report *report, bool all)
{
    Arena *arena = terminal->text->arena;
    ARRAY(const ReportJob *) jobs = {0};
    ARRAY_EACH (job, &report->jobs)
        if (ranks_are_shown(report, job))
            ARRAY_PUSH(arena, &jobs, job);
    ARRAY_SORT(&jobs, longest_first);
    size_t shown = all ? jobs.count : MIN(jobs.count, MOST_JOBS);
    const char *remark = ranks_remark(report); // the report's notes have that one
    for (size_t i = 0; i < shown; i++) {
        print_job(terminal, jobs.items[i], all);
        if (jobs.items[i]->summary != remark)
            terminal_print(terminal, STYLE_PLAIN, "%s\n", jobs.items[i]->summary);
    }
    if (shown < jobs.count)
        terminal_print(terminal, STYLE_FAINT, "and %s; --all lists them\n",
                       text_plural(arena, jobs.count - shown, "shorter job", "shorter jobs"));
}
