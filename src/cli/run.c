// `warplint run`: analyses a program, on the CPU or with --gpu on the card.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/request.h"
#include "run/gpu.h"

bool command_run(Arena *arena, const Options *options, Error *error)
{
    RunRequest request;
    Analysis analysis;
    return request_from_options(arena, options, &request, error) &&
           (options->gpu ? gpu_analyse : run_analyse)(arena, &request, &analysis, error) &&
           output_analysis(arena, options, &analysis, error);
}
