// `warplint run`: analyses a program, on the CPU or with --gpu on the card.
#include "cli/commands.h"
#include "cli/publish.h"
#include "cli/request.h"
#include "run/gpu_analysis.h"

bool command_run(Arena *arena, const Options *options, Error *error)
{
    RunRequest request;
    Analysis analysis;
    return request_from_options(arena, options, &request, error) &&
           (options->gpu ? gpu_analyse : run_analyse)(arena, &request, &analysis, error) &&
           publish_analysis(arena, options, &analysis, error);
}
