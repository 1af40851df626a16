// `warplint fix`: chooses the findings that may be repaired, and prints or applies the proven
// patch.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/request.h"
#include "report/filter.h"
#include "report/quote.h"
#include "report/repairs.h"
#include "rules/rule.h"
#include "run/gpu.h"
#include "toolchain/name_patterns.h"

static bool wants(const void *context, const Finding *finding)
{
    const Options *options = context;
    const char *patterns = options->kernel_patterns;
    return (finding->kernel ? patterns_match_kernel(patterns, finding->kernel) : !patterns) &&
           filter_allows(&options->select, &options->ignore, finding->rule->name) &&
           !report_is_ignored(finding);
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
            output_print(stdout,
                         arena_format(arena, "%s%s", patch.files && !options->output ? "\n" : "",
                                      repairs_text(arena, result, &patch, written)),
                         error);
    if (printed)
        *error = failure;
    return printed && failure.code == EXIT_DONE;
}

// Repairs are chosen for the card that will time them, unless the user named a device.
static bool choose_card(Arena *arena, const Options *options, FixRequest *request, Error *error)
{
    Gpu gpu;
    if (!gpu_open(arena, options->has_devices ? &options->devices : &(Strings){0}, &gpu, error))
        return false;
    if (!options->has_devices)
        request->run.devices = (Strings){arena_copy(arena, &gpu.device->name, sizeof(char *)), 1};
    gpu_close(&gpu);
    return true;
}

bool command_fix(Arena *arena, const Options *options, Error *error)
{
    FixRequest request = {.unsafe = options->unsafe,
                          .tolerance = options->tolerance,
                          .on_gpu = options->gpu,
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

    if (options->gpu && !choose_card(arena, options, &request, error))
        return false;

    FixResult result;
    bool done =
        fix_search(arena, &request, &result, error) && deliver(arena, options, &result, error);
    workspace_close(&result.workspace);
    return done;
}
