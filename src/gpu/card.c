// Opens a real GPU through the driver API, and loads, launches and times warplint's own kernels on
// it.
#include "gpu/card.h"

#include "support/embedded.h"
#include "support/temporary.h"
#include "toolchain/build.h"
#include "toolchain/cache.h"
#include "toolchain/ptxas.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

bool card_note(Card *card, CUresult result, const char *call)
{
    card->failed |= !driver_check(result, call, card->error);
    return !card->failed;
}

static bool find_card(Card *card, Error *error)
{
    *card = (Card){.error = error};
    CardFacts *facts = &card->facts;
    if (!driver_load(error))
        return false;
    CARD_CALL(card, cuInit, 0);
    CARD_CALL(card, cuDeviceGet, &card->device, 0);
    CARD_CALL(card, cuDeviceGetName, facts->name, sizeof facts->name, card->device);
    CARD_CALL(card, cuDeviceGetPCIBusId, facts->bus, sizeof facts->bus, card->device);
    if (!CARD_CALL(card, cuDriverGetVersion, &facts->cuda_version))
        return error_wrap(error, "this needs an NVIDIA GPU, and the driver offers none");
    facts->architecture = driver_architecture(card->device);
    return true;
}

bool card_identify(CardFacts *facts, Error *error)
{
    struct {
        Card card;
        Error error;
        bool found;
    } *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return error_set(error, "cannot map memory: %s", strerror(errno));
    error_record(&answer->error, EXIT_CANNOT,
                 "this needs an NVIDIA GPU, and its driver did not start");
    pid_t child = fork();
    if (child == 0) {
        answer->found = find_card(&answer->card, &answer->error);
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    bool found = answer->found;
    if (found)
        *facts = answer->card.facts;
    else
        *error = answer->error;
    munmap(answer, sizeof *answer);
    return found;
}

static bool compile_text(Arena *arena, const char *text, unsigned architecture, Bytes *cubin,
                         Error *error)
{
    const char *folder = folder_make_temporary(arena, error);
    if (!folder)
        return false;
    const char *source = path_join(arena, folder, "warplint.cu");
    Build build = {.architecture = architecture};
    ARRAY_PUSH(arena, &build.sources, source);
    DeviceCode code = {0};
    bool built = file_write(source, text, strlen(text), error) &&
                 build_cuda_ptx(arena, &build, &code, error);
    folder_remove(folder);
    return built && ptxas_assemble(arena, &(Assembly){code.ptx, architecture}, cubin, error);
}

// The source is written to a new folder each time, so the result is cached under its text.
bool card_compile(Arena *arena, const char *asset, unsigned architecture, Bytes *cubin,
                  Error *error)
{
    const char *text = arena_format(arena, "%s\n#line 1\n%s", embedded_text("assets/gpu/common.cu"),
                                    embedded_text(asset));
    CacheKey key = {0};
    CacheEntry entry = {0};
    cache_key_add(&key, arena_format(arena, "sm_%u %s", architecture, text));
    if (!cache_load(arena, &key, &entry)) {
        if (!compile_text(arena, text, architecture, &entry.output, error))
            return false;
        cache_store(&key, &entry);
    }
    *cubin = entry.output;
    return true;
}

bool card_open(Card *card, Bytes cubin, CUmodule *module, Error *error)
{
    if (!find_card(card, error))
        return false;
    CARD_CALL(card, cuDevicePrimaryCtxRetain, &card->context, card->device);
    CARD_CALL(card, cuCtxSetCurrent, card->context);
    CARD_CALL(card, cuStreamCreate, &card->stream, CU_STREAM_DEFAULT);
    CARD_CALL(card, cuEventCreate, &card->start, CU_EVENT_DEFAULT);
    CARD_CALL(card, cuEventCreate, &card->stop, CU_EVENT_DEFAULT);
    CARD_CALL(card, cuModuleLoadData, module, cubin.data);
    card->hold = card_function(card, *module, "hold");
    return !card->failed;
}

void card_close(Card *card)
{
    if (card->context)
        driver.cuDevicePrimaryCtxRelease(card->device);
    card->context = NULL;
}

int card_attribute(Card *card, CUdevice_attribute attribute)
{
    int value = 0;
    CARD_CALL(card, cuDeviceGetAttribute, &value, attribute, card->device);
    return value;
}

CUfunction card_function(Card *card, CUmodule module, const char *symbol)
{
    CUfunction function = NULL;
    CARD_CALL(card, cuModuleGetFunction, &function, module, symbol);
    return function;
}

CUdeviceptr card_allocate(Card *card, size_t size)
{
    CUdeviceptr address = 0;
    CARD_CALL(card, cuMemAlloc, &address, size);
    return address;
}

void card_launch(Card *card, CUfunction function, uint32_t blocks, uint32_t threads,
                 void **arguments)
{
    CARD_CALL(card, cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, card->stream,
              arguments, NULL);
}

void card_download(Card *card, void *to, CUdeviceptr from, size_t size)
{
    CARD_CALL(card, cuMemcpy, (CUdeviceptr)to, from, size);
}

void card_start(Card *card, uint32_t calls)
{
    uint64_t nanoseconds = 30000 + 10000 * (uint64_t)calls;
    card_launch(card, card->hold, 1, 1, (void *[]){&nanoseconds});
    CARD_CALL(card, cuEventRecord, card->start, card->stream);
}

double card_stop_us(Card *card)
{
    float milliseconds = 0;
    CARD_CALL(card, cuEventRecord, card->stop, card->stream);
    CARD_CALL(card, cuEventSynchronize, card->stop);
    CARD_CALL(card, cuEventElapsedTime, &milliseconds, card->start, card->stop);
    return 1000.0 * milliseconds;
}
