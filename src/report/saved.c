// The tables of JSON keys for a report, and what is filled in when a loaded one lacks some.
#include "report/saved.h"

#include "report/settle.h"
#include "support/file.h"
#include "support/json.h"

static const char *const picture_names[] = {"none", "sectors", "banks"};
static const char *const engine_names[ENGINE_NONE] = {"kernels", "upload", "download"};
static const char *const phase_names[PHASE_COUNT] = {"setup", "step", "after"};

// A line always has these counters, and the others only where they are not zero.
static const char *const usual_counters[] = {"global_load_requests",    "global_load_sectors",
                                             "global_store_requests",   "global_store_sectors",
                                             "local_load_sectors",      "shared_wavefronts",
                                             "fp64_thread_instructions"};

#define MOVED(Type, path, name, ...) JSON_FIELD(Type, path.name, .key = #name, __VA_ARGS__)
#define PLACE(Type) MOVED(Type, at, file), MOVED(Type, at, line)
#define SHAPE(Type, name) JSON_FIELD(Type, name, .fields = json_dim3_fields, .sparse = true)

static const JsonField location_fields[] = {
    JSON_FIELD(Location, file), JSON_FIELD(Location, line), {0}};

static const JsonField line_fields[] = {
    PLACE(ReportLine),
    JSON_FIELD(ReportLine, estimated_us),
    JSON_FIXED(ReportLine, counters, JSON_KEYS(cost_counter_names), .sparse = true),
    {0}};

static const JsonField timing_fields[] = {JSON_FIELD(ReportTiming, device, .required = true),
                                          JSON_FIELD(ReportTiming, estimated_us),
                                          JSON_FIELD(ReportTiming, bound),
                                          JSON_FIELD(ReportTiming, occupancy_percent),
                                          JSON_FIELD(ReportTiming, floor_us, .sparse = true),
                                          JSON_FIELD(ReportTiming, floor_bound, .sparse = true),
                                          JSON_FIELD(ReportTiming, repaired_us, .sparse = true),
                                          {0}};

static const JsonField roofline_fields[] = {JSON_FIELD(Roofline, precision, .required = true),
                                            JSON_FIELD(Roofline, flops_per_byte),
                                            JSON_FIELD(Roofline, gflops),
                                            JSON_FIELD(Roofline, gbps),
                                            JSON_FIELD(Roofline, peak_gflops),
                                            JSON_FIELD(Roofline, peak_gbps),
                                            {0}};

static const JsonField block_fields[] = {SHAPE(ReportBlock, block),
                                         JSON_FIELD(ReportBlock, launches),
                                         JSON_FIELD(ReportBlock, estimated_us),
                                         JSON_FIELD(ReportBlock, measured_us, .sparse = true),
                                         JSON_FIELD(ReportBlock, occupancy_percent),
                                         JSON_FIELD(ReportBlock, bound),
                                         {0}};

static const JsonField kernel_fields[] = {
    JSON_FIELD(ReportKernel, symbol, .required = true),
    JSON_FIELD(ReportKernel, name),
    PLACE(ReportKernel),
    JSON_FIELD(ReportKernel, launches),
    SHAPE(ReportKernel, grid),
    SHAPE(ReportKernel, block),
    JSON_LIST(ReportKernel, blocks, .fields = block_fields, .sparse = true),
    JSON_FIELD(ReportKernel, registers),
    JSON_FIELD(ReportKernel, shared_bytes),
    JSON_FIELD(ReportKernel, local_bytes),
    JSON_FIELD(ReportKernel, spill_instructions),
    JSON_FIELD(ReportKernel, barriers),
    MOVED(ReportKernel, timing, occupancy_percent),
    JSON_FIELD(ReportKernel, occupancy_limiter),
    MOVED(ReportKernel, timing, estimated_us),
    JSON_FIELD(ReportKernel, measured_us, .sparse = true),
    JSON_FIELD(ReportKernel, steady_us, .sparse = true),
    JSON_FIXED(ReportKernel, phases_us, JSON_KEYS(phase_names), .sparse = true),
    MOVED(ReportKernel, timing, bound),
    MOVED(ReportKernel, timing, floor_us, .sparse = true),
    MOVED(ReportKernel, timing, floor_bound, .sparse = true),
    MOVED(ReportKernel, timing, repaired_us, .sparse = true),
    JSON_FIXED(ReportKernel, limits_us, JSON_KEYS(bound_names), .sparse = true),
    JSON_POINTER(ReportKernel, roofline, .fields = roofline_fields),
    JSON_FIELD(ReportKernel, bytes_in_l2, .sparse = true),
    JSON_LIST(ReportKernel, elsewhere, .fields = timing_fields, .sparse = true),
    JSON_FIELD(ReportKernel, sampled),
    JSON_FIELD(ReportKernel, caveat, .sparse = true),
    JSON_LIST(ReportKernel, assumptions, .sparse = true),
    JSON_FIXED(ReportKernel, counters, JSON_KEYS(cost_counter_names)),
    JSON_LIST(ReportKernel, lines, .fields = line_fields),
    {0}};

// A finding's own gain has the same keys as those in its list.
#define GAIN(Type, path)                                                         \
    JSON_FIELD(Type, path level, .key = "level", JSON_NAMES(report_level_names), \
               .required = true),                                                \
        JSON_FIELD(Type, path device, .key = "device"),                          \
        JSON_FIELD(Type, path speedup, .key = "kernel_speedup"),                 \
        JSON_FIELD(Type, path saving_us, .key = "saving_us"),                    \
        JSON_FIELD(Type, path before_us, .key = "before_us"),                    \
        JSON_FIELD(Type, path after_us, .key = "after_us"),                      \
        JSON_FIELD(Type, path program_share, .key = "program_share"),            \
        JSON_FIELD(Type, path step_saving_us, .key = "step_saving_us"),          \
        JSON_FIELD(Type, path step_share, .key = "step_share"),                  \
        JSON_FIELD(Type, path outside_step, .key = "outside_step"),              \
        JSON_FIELD(Type, path measured, .key = "measured"),                      \
        JSON_FIELD(Type, path estimate, .key = "estimate")

static const JsonField gain_fields[] = {GAIN(ReportGain, ), {0}};

static const JsonField picture_fields[] = {
    JSON_FIELD(WarpPicture, kind, JSON_NAMES(picture_names)),
    JSON_FIELD(WarpPicture, block, .fields = json_dim3_fields),
    JSON_FIELD(WarpPicture, warp),
    JSON_FIELD(WarpPicture, mask),
    JSON_FIELD(WarpPicture, bytes),
    JSON_FIXED(WarpPicture, addresses),
    {0}};

static const JsonField instance_fields[] = {JSON_FIELD(ReportInstance, symbol, .required = true),
                                            JSON_FIELD(ReportInstance, name, .required = true),
                                            {0}};

const JsonField report_finding_fields[] = {
    JSON_FIELD(ReportFinding, rule, .required = true),
    JSON_FIELD(ReportFinding, kernel),
    JSON_FIELD(ReportFinding, kernel_name),
    PLACE(ReportFinding),
    MOVED(ReportFinding, at, column),
    JSON_FIELD(ReportFinding, end_column),
    JSON_FIELD(ReportFinding, source),
    JSON_LIST(ReportFinding, also, .fields = location_fields),
    JSON_LIST(ReportFinding, written, .fields = location_fields, .sparse = true),
    JSON_LIST(ReportFinding, other_kernels, .fields = instance_fields, .sparse = true),
    SHAPE(ReportFinding, grid),
    SHAPE(ReportFinding, block),
    JSON_FIELD(ReportFinding, launched_at, .fields = location_fields, .sparse = true),
    JSON_FIELD(ReportFinding, message, .required = true),
    JSON_FIELD(ReportFinding, counted),
    JSON_FIELD(ReportFinding, sampled),
    JSON_FIELD(ReportFinding, help),
    JSON_FIELD(ReportFinding, caveat, .sparse = true),
    JSON_FIELD(ReportFinding, fixable),
    JSON_FIELD(ReportFinding, trade_off),
    GAIN(ReportFinding, gain.),
    JSON_LIST(ReportFinding, elsewhere, .fields = gain_fields, .sparse = true),
    JSON_POINTER(ReportFinding, picture, .fields = picture_fields),
    JSON_LIST(ReportFinding, fingerprints),
    {0}};

static const JsonField loop_fields[] = {PLACE(ReportLoop),
                                        JSON_FIELD(ReportLoop, kernel),
                                        JSON_FIELD(ReportLoop, steps),
                                        JSON_FIELD(ReportLoop, processes),
                                        JSON_FIELD(ReportLoop, total_us),
                                        {0}};

#define LIMIT(type, name, meaning) MOVED(ReportDevice, device, name),
static const JsonField device_fields[] = {
    MOVED(ReportDevice, device, name, .required = true),
    MOVED(ReportDevice, device, full_name),
    MOVED(ReportDevice, device, checked),
    JSON_FIELD(ReportDevice, program_us),
    JSON_FIXED(ReportDevice, phases_us, JSON_KEYS(phase_names), .sparse = true),
    JSON_LIST(ReportDevice, loops, .fields = loop_fields, .sparse = true),
    JSON_FIELD(ReportDevice, repaired_step_us, .sparse = true),
    JSON_FIELD(ReportDevice, repaired_program_us, .sparse = true),
    DEVICE_LIMITS(LIMIT){0}};

static const JsonField rank_fields[] = {JSON_FIELD(ReportRank, rank, .required = true),
                                        JSON_FIELD(ReportRank, launches),
                                        JSON_FIELD(ReportRank, warp_instructions),
                                        JSON_FIELD(ReportRank, kernels_us),
                                        JSON_FIELD(ReportRank, total_us),
                                        JSON_FIELD(ReportRank, repaired_us, .sparse = true),
                                        {0}};

static const JsonField job_fields[] = {JSON_FIELD(ReportJob, device, .required = true),
                                       JSON_FIELD(ReportJob, size),
                                       JSON_FIELD(ReportJob, total_us),
                                       JSON_FIELD(ReportJob, slowest_rank),
                                       JSON_FIELD(ReportJob, imbalance),
                                       JSON_FIELD(ReportJob, summary),
                                       JSON_LIST(ReportJob, ranks, .fields = rank_fields),
                                       {0}};

static const JsonField span_fields[] = {JSON_FIELD(ReportSpan, engine, JSON_NAMES(engine_names)),
                                        JSON_FIELD(ReportSpan, name, .required = true),
                                        PLACE(ReportSpan),
                                        JSON_FIELD(ReportSpan, stream),
                                        JSON_FIELD(ReportSpan, bytes, .sparse = true),
                                        JSON_FIELD(ReportSpan, start_us),
                                        JSON_FIELD(ReportSpan, end_us),
                                        JSON_FIELD(ReportSpan, count),
                                        {0}};

static const JsonField timeline_fields[] = {
    JSON_FIELD(ReportTimeline, program),
    JSON_FIELD(ReportTimeline, process, .sparse = true),
    JSON_FIELD(ReportTimeline, measured),
    JSON_FIELD(ReportTimeline, total_us),
    JSON_FIXED(ReportTimeline, busy_us, JSON_KEYS(engine_names)),
    JSON_LIST(ReportTimeline, spans, .fields = span_fields),
    JSON_FIELD(ReportTimeline, spans_left_out),
    {0}};

static const JsonField ignore_fields[] = {JSON_FIELD(ReportIgnore, rule), PLACE(ReportIgnore), {0}};
static const JsonField excerpt_fields[] = {
    PLACE(ReportExcerpt), JSON_LIST(ReportExcerpt, lines), {0}};

static const JsonField report_fields[] = {
    JSON_VERSION("schema", REPORT_SCHEMA),
    JSON_FIELD(Report, version),
    JSON_FIELD(Report, subject),
    JSON_FIELD(Report, subject_file, .sparse = true),
    JSON_FIELD(Report, device, .required = true),
    JSON_FIELD(Report, complete, .required = true),
    JSON_FIELD(Report, stopped_by_choice, .sparse = true),
    JSON_LIST(Report, problems),
    JSON_LIST(Report, remarks),
    JSON_LIST(Report, gaps, .sparse = true),
    JSON_FIELD(Report, fits_in_l2, .sparse = true),
    JSON_FIELD(Report, cold_caches),
    JSON_FIELD(Report, skimmed, .sparse = true),
    JSON_FIELD(Report, directory),
    JSON_FIELD(Report, root),
    JSON_FIELD(Report, other_launches),
    JSON_FIELD(Report, steady_us, .sparse = true),
    JSON_FIELD(Report, known),
    JSON_FIELD(Report, deselected),
    JSON_FIELD(Report, hidden_warnings, .sparse = true),
    JSON_LIST(Report, kernels, .fields = kernel_fields, .required = true),
    JSON_LIST(Report, findings, .fields = report_finding_fields, .required = true),
    JSON_LIST(Report, ignored, .fields = ignore_fields),
    JSON_LIST(Report, devices, .fields = device_fields),
    JSON_LIST(Report, jobs, .fields = job_fields, .sparse = true),
    JSON_LIST(Report, timelines, .fields = timeline_fields),
    JSON_LIST(Report, excerpts, .fields = excerpt_fields),
    {0}};

static void add_usual_counters(json_t *line)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < COUNT_OF(usual_counters); i++)
        json_object_set_new(counters, usual_counters[i], json_integer(0));
    json_object_update(counters, json_object_get(line, "counters"));
    json_object_set_new(line, "counters", counters);
}

json_t *report_to_json(const Report *report)
{
    json_t *json = json_from_record(report_fields, report);
    json_t *kernels = json_object_get(json, "kernels");
    for (size_t k = 0; k < json_array_size(kernels); k++) {
        json_t *lines = json_object_get(json_array_get(kernels, k), "lines");
        for (size_t i = 0; i < json_array_size(lines); i++)
            add_usual_counters(json_array_get(lines, i));
    }
    return json;
}

// Another tool may write only the keys of the contract.
static void fill_gaps(Arena *arena, Report *report)
{
    if (!report->devices.count)
        ARRAY_PUSH(arena, &report->devices, (ReportDevice){{report->device, .checked = true}});
    ARRAY_EACH (kernel, &report->kernels) {
        kernel->name = kernel->name ? kernel->name : kernel->symbol;
        kernel->timing.device = report->device;
    }
    ARRAY_EACH (finding, &report->findings) {
        ReportGain *gain = &finding->gain;
        gain->device = gain->device ? gain->device : report->device;
        finding->kernel_name = finding->kernel_name ? finding->kernel_name : finding->kernel;
        if (gain->before_us == 0 && gain->speedup > 1) {
            gain->after_us = gain->saving_us / (gain->speedup - 1);
            gain->before_us = gain->after_us + gain->saving_us;
        }
    }
    report_settle(arena, report);
}

bool report_from_json(Arena *arena, const json_t *json, Report *report, Error *error)
{
    const char *here = path_absolute(arena, ".");
    *report = (Report){.subject = "a saved report", .directory = here, .root = here};
    if (!json_object_get(json, "kernels") || !json_object_get(json, "findings"))
        return error_set(error, "not a report; save one with `warplint run --format json -o FILE`");
    if (!json_to_record(arena, json, report_fields, report, error))
        return false;
    fill_gaps(arena, report);
    return true;
}

bool report_load(Arena *arena, const char *path, Report *report, Error *error)
{
    json_t *json = json_read(path, REPORT_LIMIT, error);
    if (!json)
        return false;
    bool done = report_from_json(arena, json, report, error);
    json_decref(json);
    return done || error_wrap(error, "%s", path);
}
