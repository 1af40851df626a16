// Each thread's configurations form a stack, since working out the arguments of one launch may
// launch other kernels.
#include "standin/cudart/chevrons.h"

#include "standin/core/launch.h"

enum { MOST_NESTED_LAUNCHES = 32 };

typedef struct CallConfiguration {
    dim3 grid, block;
    size_t dynamic_shared;
    cudaStream_t stream;
    uint32_t site;
} CallConfiguration;

static _Thread_local CallConfiguration configurations[MOST_NESTED_LAUNCHES];
static _Thread_local unsigned configuration_count;
static _Thread_local const CallConfiguration *popped;

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_shared,
                                            cudaStream_t stream)
{
    HOLD("cudaLaunchKernel", NEED_SETTINGS);
    if (entered == cudaErrorNotPermitted)
        chevrons_note_refusal(standin_site(), entered);
    TRY(entered);
    if (configuration_count == MOST_NESTED_LAUNCHES)
        standin_unsupported("launches nested this deeply in each other's arguments");
    configurations[configuration_count++] =
        (CallConfiguration){grid, block, dynamic_shared, stream, standin_site()};
    return cudaSuccess;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *dynamic_shared,
                                              cudaStream_t *stream)
{
    REQUIRE(configuration_count, cudaErrorMissingConfiguration);
    popped = &configurations[--configuration_count];
    *grid = popped->grid;
    *block = popped->block;
    *dynamic_shared = popped->dynamic_shared;
    ANSWER(stream, popped->stream);
}

uint32_t chevrons_take_site(void)
{
    uint32_t site = popped ? popped->site : standin_site();
    popped = NULL;
    return site;
}

cudaError_t chevrons_note_refusal(uint32_t site, cudaError_t code)
{
    if (code && code != cudaErrorCudartUnloading &&
        code != code_of(standin_gpu(current_gpu)->fault))
        standin_note_refused_launch(site, code_words(code).name);
    return code;
}
