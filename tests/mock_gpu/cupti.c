// CUPTI and NVML: callbacks for the few calls that test programs make, and records of their work.
#include "mock.h"

#include "process/process.h"
#include "support/bits.h"

#include <stdatomic.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

typedef union Record {
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
} Record;

static const char *const names[] = {
    "cuLaunchKernel",   "cuMemcpy",     "cuMemAlloc_v2",     "cuModuleLoadData",
    "cuCtxSynchronize", "cuMemcpyPeer", "cuMemcpyPeerAsync", "cuMemAddressReserve",
    "cuMemMap",         "cuMemUnmap"};

static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static _Thread_local uint32_t correlation, depth;
static double now_us = 1;
static bool records_peer_copies;
static size_t records;
static _Atomic size_t dropped;

static void call_back(CUpti_ApiCallbackSite site, const char *name, const void *arguments,
                      CUresult result)
{
    CUpti_CallbackId id = 0;
    while (strcmp(names[id], name) != 0)
        id++;
    CUpti_CallbackData data = {site, name, arguments, &result, .correlationId = correlation};
    if (id == 0)
        data.symbolName = mock_symbol(((const cuLaunchKernel_params *)arguments)->f);
    if (subscriber)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

// As in CUPTI, a call made from a callback has the number of the call around it.
void mock_enter(const char *name, const void *arguments)
{
    correlation += !depth++;
    call_back(CUPTI_API_ENTER, name, arguments, CUDA_SUCCESS);
}

CUresult mock_leave(const char *name, const void *arguments, CUresult result)
{
    call_back(CUPTI_API_EXIT, name, arguments, result);
    depth--;
    return result;
}

static void deliver(Record record)
{
    uint8_t *buffer;
    size_t size, most;
    const char *kept = getenv("MOCK_RECORDS_KEPT"); // the rest find no room
    if (!request_buffer)
        return;
    if (kept && records++ >= strtoul(kept, NULL, 10)) {
        dropped++;
        return;
    }
    request_buffer(&buffer, &size, &most);
    complete_buffer(NULL, 0, memcpy(buffer, &record, sizeof record), size, sizeof record);
}

#define STAMP(work, KIND, us)                                                      \
    ((work).kind = CUPTI_ACTIVITY_KIND_##KIND, (work).correlationId = correlation, \
     (work).start = (uint64_t)(1000 * now_us),                                     \
     (work).end = (work).start + (uint64_t)(1000 * (us)), now_us += (us))

void mock_kernel_ran(CUpti_ActivityKernel9 kernel, double us)
{
    STAMP(kernel, CONCURRENT_KERNEL, us);
    deliver((Record){.kernel = kernel});
}

void mock_copy_ran(CUpti_ActivityMemcpy5 copy, double us)
{
    STAMP(copy, MEMCPY, us);
    deliver((Record){.copy = copy});
}

void mock_peer_copy_ran(CUpti_ActivityMemcpyPtoP4 copy, double us)
{
    STAMP(copy, MEMCPY2, us);
    if (records_peer_copies)
        deliver((Record){.peer_copy = copy});
}

double mock_now_us(void)
{
    return now_us;
}

#define SIMPLE(name, parameters, ...) \
    CUptiResult name parameters       \
    {                                 \
        __VA_ARGS__;                  \
        return CUPTI_SUCCESS;         \
    }

// clang-format off
SIMPLE(cuptiGetResultString, (CUptiResult result, const char **text), *text = "CUPTI_ERROR_UNKNOWN")
SIMPLE(cuptiGetCallbackName, (CUpti_CallbackDomain domain, uint32_t id, const char **name), *name = id < COUNT_OF(names) ? names[id] : NULL)
SIMPLE(cuptiSubscribe, (CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data), subscriber = callback)
SIMPLE(cuptiEnableCallback, (uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id), )
SIMPLE(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete), request_buffer = request, complete_buffer = complete)
SIMPLE(cuptiActivityEnable, (CUpti_ActivityKind kind), records_peer_copies |= kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
SIMPLE(cuptiActivityGetNumDroppedRecords, (CUcontext context, uint32_t stream, size_t *count), *count = atomic_exchange(&dropped, 0))
SIMPLE(cuptiActivityDisable, (CUpti_ActivityKind kind), )
SIMPLE(cuptiActivityConfigureUnifiedMemoryCounter, (CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count), )
SIMPLE(cuptiActivityFlushAll, (uint32_t flags), )
// clang-format on

// Each buffer holds one record.
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    *record = *record ? NULL : (CUpti_Activity *)buffer;
    return *record ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

EXPORTED int nvmlInit_v2(void), nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **device),
    nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules);

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **device)
{
    return 0;
}

// 100 W, and a counter that moves every millisecond.
int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
    *millijoules = 100 * (unsigned long long)(1000 * process_clock());
    return 0;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
