// `warplint tune`: searches launch shapes and build options on the GPU, and prints the best.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/request.h"
#include "report/tuning.h"

bool command_tune(Arena *arena, const Options *options, Error *error)
{
    TuneRequest request = {.parameters = options->parameters,
                           .for_energy = options->objective == OBJECTIVE_OPTION_ENERGY,
                           .exhaustive = options->exhaustive,
                           .unsafe = options->unsafe,
                           .tolerance = options->tolerance,
                           .budget = options->budget};
    TuneResult result;
    if (!request_from_options(arena, options, &request.run, error) ||
        !tune_program(arena, &request, &result, error))
        return false;
    const char *text = options->format == FORMAT_JSON
                           ? tuning_json(arena, &result)
                           : tuning_text(arena, &result, output_has_colour(options), options->all);
    if (!output_text(options, text, error))
        return false;
    *error = result.failure;
    return result.failure.code == EXIT_DONE;
}
