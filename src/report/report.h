// A report: what an analysis found, as plain data that stands alone. It is exactly what the JSON
// form holds, and every other form is made from it, so a saved report renders anywhere.
// It may have been loaded from anyone's file: no string or number in it is to be trusted.
//
// build.h and then quote.h make one, saved.h reads and writes it, and render.h prints it.
#pragma once

#include "device/occupancy.h"
#include "profile/log_summary.h"
#include "profile/profile.h"
#include "profile/steps.h"
#include "report/named_counters.h"
#include "rules/finding.h"
#include "support/map.h"

#define REPORT_UNUSED_IGNORE "unused-ignore" // stands where a rule's name would

enum { REPORT_SCHEMA = 1, REPORT_LIMIT = 256 << 20 /* bytes of a saved one */ };

typedef uint64_t ReportCounters[NAMED_COUNTER_COUNT]; // see cost_counter_names

typedef struct ReportLine {
    Location at;
    double estimated_us; // its share of the kernel's time
    ReportCounters counters;
} ReportLine;

// A kernel on one device. Times are sums over its launches.
typedef struct ReportTiming {
    const char *device;
    double estimated_us;
    const char *bound; // one of bound_names; null if it never ran
    double occupancy_percent;
    double floor_us;         // 0 if it has no counts
    const char *floor_bound; // one of bound_names, or null
    double repaired_us;      // with all its warnings repaired
} ReportTiming;

// A kernel's launches with one shape of block, on the first device.
typedef struct ReportBlock {
    Dim3 block;
    uint64_t launches;
    double estimated_us, measured_us, occupancy_percent;
    const char *bound; // or null
} ReportBlock;

typedef ARRAY(ReportBlock) ReportBlocks;

typedef struct ReportKernel {
    const char *symbol, *name;
    Location at;
    uint64_t launches;
    Dim3 grid, block;    // of the costliest launch
    ReportBlocks blocks; // see sweep.h
    uint32_t registers, shared_bytes, local_bytes, spill_instructions, barriers;
    const char *occupancy_limiter;
    ReportTiming timing;           // on the first device, as is all else here
    ARRAY(ReportTiming) elsewhere; // on the others
    double limits_us[BOUND_COUNT]; // what each limit alone would take
    double measured_us;            // or 0
    double phases_us[PHASE_COUNT]; // its time, measured if it was, divided among them
    double steady_us;              // its part of Report.steady_us, or 0
    bool sampled;
    Roofline *roofline;   // null if it never ran
    uint64_t bytes_in_l2; // see l2_fit.h
    const char *caveat;
    Strings assumptions;
    ReportCounters counters;
    ARRAY(ReportLine) lines;
    // report_line's index, which is not saved: it maps a place to its position in `lines`, from 1.
    Map line_numbers;
    size_t numbered_lines; // how many of `lines` it covers
} ReportKernel;

// What a repair gains on one device.
typedef struct ReportGain {
    const char *device;
    Level level;
    double before_us, after_us, program_share;
    bool measured;
    double step_saving_us; // over all the steps
    bool outside_step;
    double speedup, saving_us, step_share; // these four are derived: see settle.h
    const char *estimate;                  // in words; null if the finding has no price
} ReportGain;

typedef struct ReportInstance {
    const char *symbol, *name;
} ReportInstance;

typedef struct ReportFinding {
    const char *rule;
    const char *kernel, *kernel_name; // null for a whole-program rule
    Location at;
    uint32_t end_column; // one past the marked bytes of `source`
    const char *source;  // the text of its line, or null
    Locations also;
    Locations written; // see Finding
    // Those that have it too, and whose times it includes: see fold.h.
    ARRAY(ReportInstance) other_kernels;
    Dim3 grid, block;
    Location launched_at;
    const char *message, *counted, *help, *caveat;
    bool fixable, sampled, trade_off;
    ReportGain gain;             // on the first device where it is a warning, if there is one
    ARRAY(ReportGain) elsewhere; // on the others
    WarpPicture *picture;        // or null
    Strings fingerprints;        // one for each of its lines; the same if the line moves
} ReportFinding;

// A loop of steps, summed over the processes that run it.
typedef struct ReportLoop {
    Location at;        // a launch that each step makes once,
    const char *kernel; // and its symbol
    uint64_t steps, processes;
    double total_us;
} ReportLoop;

typedef struct ReportDevice {
    Device device;     // its names, its limits, and whether it is checked
    double program_us; // kernels, copies and calls on the timeline; 0 with no host program
    // See prospects.h. These are sums over processes, even over ranks.
    ARRAY(ReportLoop) loops;
    double phases_us[PHASE_COUNT];
    double repaired_step_us;
    double repaired_program_us; // like program_us, it has ranks side by side
} ReportDevice;

typedef struct ReportRank {
    uint32_t rank;
    uint64_t launches, warp_instructions;
    double kernels_us, total_us; // the second is with copies and calls
    double repaired_us;          // that, with every warning repaired
} ReportRank;

typedef ARRAY(ReportRank) ReportRanks;

// One run of a parallel job on one device: see ranks.h.
typedef struct ReportJob {
    const char *device;
    uint32_t size;     // how many ranks it had, or 0 if that is unknown
    ReportRanks ranks; // those that used a GPU
    uint64_t name;     // as in Rank.job; not saved, since it differs from run to run
    // These are derived: see settle.h.
    uint32_t slowest_rank;
    double total_us, imbalance; // that rank's time, and that over the mean
    const char *summary;        // null if there is only one rank
} ReportJob;

typedef struct ReportSpan {
    Engine engine;
    const char *name;
    Location at;
    uint32_t stream;
    uint64_t bytes;
    double start_us, end_us;
    uint64_t count; // of the calls that it stands for
} ReportSpan;

typedef struct ReportTimeline {
    const char *program;
    bool measured;
    double total_us, busy_us[ENGINE_NONE];
    ARRAY(ReportSpan) spans;
    uint64_t spans_left_out;
    const char *process; // "rank 3", or null
} ReportTimeline;

// Lines of the user's source around those that the report names.
typedef struct ReportExcerpt {
    Location at;
    Strings lines;
} ReportExcerpt;

// An ignore comment that hid a finding.
typedef struct ReportIgnore {
    const char *rule;
    Location at;
} ReportIgnore;

typedef ARRAY(ReportFinding) ReportFindings;

typedef struct Report {
    const char *version;      // of the warplint that made it
    const char *subject;      // the files or program analysed
    const char *subject_file; // the path of the first, or null
    const char *device;       // the name of the first
    bool complete, cold_caches;
    bool skimmed;               // --skim left some of the work out
    bool stopped_by_choice;     // it is incomplete only because the user asked for less
    Strings problems;           // why it is not complete
    Strings remarks;            // what else the reader must know
    Strings gaps;               // those of the remarks that name work which was not analysed
    const char *fits_in_l2;     // derived: see l2_fit.h
    const char *directory;      // where it was made; a path in it starts from here
    const char *root;           // the top of its repository, or else `directory`
    uint64_t other_launches;    // left out by --kernel
    uint64_t known, deselected; // findings hidden by a baseline, and by --select or --ignore
    uint64_t hidden_warnings;   // among those and the ignored; the repaired times cover them
    // A time that repeats even where several host threads gave work, and so the timeline and what
    // L2 holds do not: all the work end to end, with kernels finding their data in L2. It is 0 if
    // only one thread gave work.
    double steady_us;
    ARRAY(ReportDevice) devices;
    ARRAY(ReportJob) jobs;
    ARRAY(ReportKernel) kernels;
    ReportFindings findings;
    ARRAY(ReportIgnore) ignored;
    ARRAY(ReportTimeline) timelines; // of the longest processes
    ARRAY(ReportExcerpt) excerpts;
} Report;

static inline double report_steady_us(const ReportKernel *kernel)
{
    return kernel->steady_us > 0 ? kernel->steady_us : kernel->timing.estimated_us;
}

// ---- Questions about a report

extern const char *const report_level_names[2];
double report_kernel_us(const ReportKernel *kernel); // measured if it was, else estimated
double report_kernels_us(const Report *report);
bool report_is_measured(const Report *report);
bool report_has_failed(const Report *report); // it is incomplete, and not by choice
// Why no gate may pass it: it failed, no kernel ran, or some work was not analysed. Else null.
const char *report_blind_spot(Arena *arena, const Report *report);
const char *report_bound_words(const char *bound);   // one of bound_names, for people
const char *report_place(Arena *arena, Location at); // "a.cu:13:5", "a.cu:13"; null with no file
// What is said about the program as a whole and is no rule's finding, a sentence each.
Strings report_observations(Arena *arena, const Report *report);
// What a reader must know before trusting the figures, and then the observations.
Strings report_caveats(Arena *arena, const Report *report);
// Why there is nothing to show; null if a kernel was analysed.
const char *report_emptiness(Arena *arena, const Report *report);
// "2 warnings, 1 note; 3 hidden by the baseline"
const char *report_tally(Arena *arena, const Report *report);
// The line of a kernel at that place, added if it is new.
ReportLine *report_line(Arena *arena, ReportKernel *kernel, Location at);
// Whether two findings have one rule, kernel and line.
bool report_same_cause(const ReportFinding *a, const ReportFinding *b);
const ReportTiming *report_timing_on(const ReportKernel *kernel, const char *device); // or null
ReportGain *report_gain_on(ReportFinding *finding, const char *device); // null if it has none
// Adds another finding's gains, device by device.
void report_add_gains(Arena *arena, ReportFinding *sum, const ReportFinding *part);
size_t report_count(const Report *report, Level level);
