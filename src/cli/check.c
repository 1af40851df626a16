// `warplint check`: analyses kernels that have no host program.
#include "check/check.h"
#include "cli/commands.h"
#include "cli/publish.h"

bool command_check(Arena *arena, const Options *options, Error *error)
{
    if (!options->inputs.count && !options->compile_commands)
        return error_set(error, "give a file of kernels, as in `warplint check kernels.cu`, or a "
                                "project, as in `warplint check -p build`");
    CheckRequest request = {
        .files = options->inputs,
        .project = options->compile_commands,
        .flags = options->nvcc_flags,
        .devices = options->devices,
        .kernels = options->kernels,
        .statement = {options->grid, options->block, options->shared_bytes,
                      .instantiations = options->instantiations},
        .cold_caches = options->caches == CACHES_OPTION_COLD,
        .jobs = MIN(options->jobs, UINT16_MAX),
        .time_limit = options->time_limit,
    };
    ARRAY_EACH (argument, &options->kernel_arguments)
        if (!statement_add_argument(arena, &request.statement, *argument, NULL, error))
            return error_wrap(error, "--arg");
    Analysis analysis;
    return check_analyse(arena, &request, &analysis, error) &&
           publish_analysis(arena, options, &analysis, error);
}
