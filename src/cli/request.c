// Copies the parsed options that say what to run, and how, into a RunRequest.
#include "cli/request.h"

bool request_from_options(Arena *arena, const Options *options, RunRequest *request, Error *error)
{
    bool on_gpu =
        options->command == COMMAND_TUNE || (options->command == COMMAND_RUN && options->gpu);
    if (on_gpu && options->skim)
        return error_set(error, "--skim is for a run on the CPU; with --gpu every launch runs");
    *request = (RunRequest){
        // A real GPU is its own device, unless the user chose one.
        .devices = options->has_devices || !on_gpu ? options->devices : (Strings){0},
        .settings = {.kernel_pattern = options->kernel_patterns,
                     .jobs = options->jobs,
                     .device_count = options->gpus,
                     .no_reuse = options->no_reuse,
                     .max_launches = options->max_launches,
                     .cold_caches = options->caches == CACHES_OPTION_COLD,
                     .fast = options->fast && !options->skim,
                     .skim = options->skim},
        .has_model_clock = options->clock == CLOCK_OPTION_MODEL,
        .time_limit = options->time_limit,
    };
    return program_identify(arena, &options->inputs, &options->arguments, &options->nvcc_flags,
                            &request->program, error);
}
