// Builds a program, and records and analyses its runs. A program sees the device's properties and
// may act on them, so it runs once for each device. Only the first run has the user's terminal: the
// others would print the same again.
#include "run/run.h"

#include "binary/executable.h"
#include "device/device_file.h"
#include "exec/exec.h"
#include "process/interrupt.h"
#include "process/mirror.h"
#include "process/preload.h"
#include "process/secrets.h"
#include "run/marks.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/temporary.h"
#include "support/text.h"
#include "toolchain/flags.h"
#include "toolchain/tools.h"

#include <string.h>

typedef struct DeviceRuns {
    Arena *arena;
    const RunRequest *request;
    Analysis *analysis;
    const char *folder, *input;
    Progress progress;
} DeviceRuns;

const char *run_device_setting(Arena *arena, const char *name)
{
    return device_is_path(name) ? path_absolute(arena, name) : name;
}

static bool check_executable(Arena *arena, const char *path, Error *error)
{
    Executable executable;
    return executable_inspect(arena, path, &executable, error) &&
           executable_check(path, &executable, error);
}

// Sets the variables that make whatever a command builds ready to be analysed, with no change to
// its makefile. process/loaded/build_tools.c does what no flag can.
static void prepare_builds(Arena *arena, const Strings *flags, const Device *device,
                           Strings *variables)
{
    const char *earlier = getenv("NVCC_APPEND_FLAGS"),
               *toolkit = tool_cuda_root(arena, &(Error){0});
    ARRAY_PUSH(arena, variables,
               arena_format(arena,
                            "NVCC_APPEND_FLAGS=%s %s -cudart shared -lineinfo -Xcompiler -g1",
                            earlier ? earlier : "", text_join(arena, flags, " ")));
    ARRAY_PUSH(arena, variables,
               arena_format(arena, PRELOAD_ARCHITECTURE "=%u",
                            MAX(device->architecture, OLDEST_ARCHITECTURE)));
    if (toolkit)
        ARRAY_PUSH(
            arena, variables,
            arena_format(arena, PRELOAD_RUNTIME_FOLDER "=%s/lib64:%s/lib", toolkit, toolkit));
}

static void explain_emptiness(DeviceRuns *run, const RecordedRun *recording)
{
    if (!recording->processes && !run->request->program.sources.count)
        analysis_remark(run->arena, run->analysis, "no process used the CUDA runtime");
}

void run_gather(Arena *arena, const Program *program, const char *folder,
                const RecordedRun *recording, Analysis *analysis)
{
    analysis->is_skimmed |= recording->is_skimmed;
    ARRAY_EACH (gap, &recording->gaps)
        analysis_gap(arena, analysis, *gap);
    ARRAY_EACH (remark, &recording->remarks)
        analysis_remark(arena, analysis, *remark);
    if (!program->sources.count)
        return;
    Strings remarks = mirror_deliver(arena, folder, program->place);
    ARRAY_EACH (remark, &remarks)
        analysis_remark(arena, analysis, secrets_hide(arena, &program->command, *remark));
}

// nvcc keeps only one core busy, so libclang can parse the source on another in that time.
static bool while_building(void *context, double seconds)
{
    (void)seconds;
    DeviceRuns *run = context;
    const RunRequest *request = run->request;
    if (request->settings.jobs != 1 && exec_default_jobs() > 1)
        marks_parse_ahead(run->arena, run->analysis, &request->program.sources,
                          &request->program.flags);
    progress_show(&run->progress, "building with nvcc");
    return true;
}

static bool run_on(DeviceRuns *run, const char *name, const Device *device, Error *error)
{
    Arena *arena = run->arena;
    const RunRequest *request = run->request;
    bool first = !run->analysis->devices.count;
    RecordRequest record = {.settings = request->settings,
                            .progress = &run->progress,
                            .has_model_clock = request->has_model_clock,
                            .activity = arena_format(arena, "running on %s", device->name),
                            .suggests_skim = !request->settings.skim};
    record.settings.device = run_device_setting(arena, name);
    Build how = {.architecture = device->architecture, .tick = while_building, .context = run};
    bool built = program_prepare(arena, &request->program, how, run->folder,
                                 &record.process.arguments, error);
    progress_clear(&run->progress);
    if (!built || !check_executable(arena, record.process.arguments.items[0], error))
        return false;
    if (first && request->devices.count > 1 &&
        !program_keep_input(arena, run->folder, &run->input, error))
        return false;
    record.process.input = run->input;
    record.process.inherit_input = first && !run->input;
    record.process.inherit_output = record.process.inherit_errors = first;
    record.process.time_limit = request->time_limit;
    if (!request->program.sources.count)
        prepare_builds(arena, &request->program.flags, device, &record.process.environment);

    RecordedRun recording;
    if (!record_run(arena, &record, &recording, error))
        return false;
    if (recording.incomplete && !first)
        error_add_context(&recording.reason, "on %s", device->name);
    if (recording.incomplete)
        analysis_cut_short(run->analysis, &recording.reason);
    run_gather(arena, &request->program, run->folder, &recording, run->analysis);
    explain_emptiness(run, &recording);
    recording.profile->device = device->name;
    analysis_add(arena, run->analysis, device, recording.profile);
    return true;
}

static bool run_on_each(DeviceRuns *run, const Device **devices, Error *error)
{
    const Strings *names = &run->request->devices;
    for (size_t i = 0; i < names->count; i++) {
        bool ran = interrupt_has_come() ? error_set_program(error, "interrupted")
                                        : run_on(run, names->items[i], devices[i], error);
        if (ran)
            continue;
        if (interrupt_has_come())
            error_set_program(error, "interrupted");
        if (i == 0)
            return false;
        error_add_context(error, "on %s", devices[i]->name);
        analysis_cut_short(run->analysis, error);
    }
    return true;
}

bool run_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error)
{
    *analysis = (Analysis){.subject = request->program.title};
    const Device **devices = ARENA_ARRAY(arena, const Device *, request->devices.count);
    for (size_t i = 0; i < request->devices.count; i++)
        if (!(devices[i] = device_load(arena, request->devices.items[i], error)))
            return false;
    interrupt_catch();
    DeviceRuns run = {arena, request, analysis, folder_make_temporary(arena, error),
                      .progress = progress_start()};
    if (!run.folder)
        return false;
    bool ran = run_on_each(&run, devices, error);
    folder_remove(run.folder);
    if (ran)
        analysis_finish(arena, analysis, &request->program.sources, &request->program.flags);
    return ran;
}
