// warplint fix
#include "analysis/gpu.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/request.h"
#include "profile/session.h"
#include "report/filter.h"
#include "report/ignore.h"
#include "report/repairs.h"
#include "rules/rules.h"

enum { COMMENTED_FILE_LIMIT = 64 << 20 };

static bool is_ignored_by_comment(Arena *arena, const Finding *finding)
{
    Error unreadable;
    const char *file = finding->at.file;
    const char *text = file ? file_read_text(arena, file, COMMENTED_FILE_LIMIT, &unreadable) : NULL;
    IgnoreComments comments = ignore_scan(arena, text ? text : "");
    ARRAY_EACH (comment, &comments)
        if (comment->first_line <= finding->at.line && finding->at.line <= comment->last_line &&
            (!comment->rule || text_equal(comment->rule, rules[finding->rule].name)))
            return true;
    return false;
}

static bool wants(const void *context, const Finding *finding)
{
    const Options *options = context;
    bool chosen = !options->kernels.count;
    ARRAY_EACH (pattern, &options->kernels)
        chosen |=
            finding->kernel && session_matches(*pattern, finding->kernel, finding->kernel_name);
    Arena scratch = {0};
    chosen = chosen &&
             filter_allows(&options->select, &options->ignore, rules[finding->rule].name) &&
             !is_ignored_by_comment(&scratch, finding);
    arena_free(&scratch);
    return chosen;
}

// With -o the file has just the patch. The patch is printed even when it cannot be written.
static bool deliver(Arena *arena, const Options *options, FixResult *result, Error *error)
{
    Patch patch;
    if (!workspace_patch(&result->workspace, &patch, error))
        return false;
    Error failure = result->interruption;
    bool written = options->write && failure.code == EXIT_DONE &&
                   workspace_write(&result->workspace, &failure) && patch.files;
    workspace_close(&result->workspace); // first, as a closed pipe would end us
    bool printed;
    if (options->format == FORMAT_JSON)
        printed = output_text(options, repairs_json(arena, result, &patch, written), error);
    else
        printed =
            output_text(options, patch.text, error) &&
            output_text(&(Options){.command = COMMAND_FIX},
                        arena_format(arena, "%s%s", patch.files && !options->output ? "\n" : "",
                                     repairs_text(arena, result, &patch, written)),
                        error);
    if (printed)
        *error = failure;
    return printed && failure.code == EXIT_DONE;
}

static bool measure_on_gpu(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                           const char *kernel, FixGain *gain, Error *error)
{
    Contrast contrast;
    if (!gpu_contrast(arena, before, after, kernel, &contrast, error))
        return false;
    *gain = (FixGain){contrast.before.median, contrast.after.median};
    return contrast.faster ||
           error_set(error, contrast.slower ? "it measures slower"
                                            : "its measured gain is within the noise");
}

// Repairs are chosen for the card that will time them, unless the user named a device.
static bool use_gpu(Arena *arena, const Options *options, FixRequest *request, Error *error)
{
    Gpu gpu;
    if (!gpu_open(arena, options->has_devices ? &options->devices : &(Strings){0}, &gpu, error))
        return false;
    if (!options->has_devices)
        request->run.devices = (Strings){arena_copy(arena, &gpu.device->name, sizeof(char *)), 1};
    request->measure = measure_on_gpu;
    gpu_close(&gpu);
    return true;
}

bool command_fix(Arena *arena, const Options *options, Error *error)
{
    FixRequest request = {.unsafe = options->unsafe,
                          .tolerance = options->tolerance,
                          .wants = wants,
                          .context = options};
    if (!request_from_options(arena, options, &request.run, error))
        return false;
    if (!request.run.program.sources.count)
        return error_set(error, "`fix` edits source files: name the sources of %s",
                         request.run.program.title);
    if (options->devices.count > 1)
        return error_set(error, "`fix` repairs for one device at a time");
    request.run.settings.kernel_pattern = NULL; // the others must be seen to be unharmed

    if (options->gpu && !use_gpu(arena, options, &request, error))
        return false;

    FixResult result;
    bool done =
        fix_search(arena, &request, &result, error) && deliver(arena, options, &result, error);
    workspace_close(&result.workspace);
    return done;
}
