// What the program is told about a device. One table serves cudaDeviceGetAttribute and, since it
// is in the order of cudaDeviceProp, fills that too: in either version's layout, whichever
// toolkit's headers this is compiled against.
#include "standin/cudart/api/properties.h"

#include "standin/cudart/major.h"

#include <stdio.h>

// Which versions' cudaDeviceProp have a property.
typedef enum Presence { IN_BOTH, IN_12, IN_13, IN_NEITHER } Presence;

typedef struct Property {
    int attribute; // 0 if it is only in the struct
    int value;     // unless the device has its own: see value_of
    Presence presence;
    bool is_size; // a size_t in the struct, not an int
} Property;

#define INT(name, ...)                 \
    {                                  \
        cudaDevAttr##name, __VA_ARGS__ \
    }
#define SIZE(name, value)                       \
    {                                           \
        cudaDevAttr##name, value, IN_BOTH, true \
    }

enum { SMS_IN_A_LOCALITY_DOMAIN = 157 };
enum { RESERVED_INTS_12 = 61, RESERVED_INTS_13 = 56 };

// The table begins at sharedMemPerBlock. Attributes that some toolkits do not name are given by
// number.
// clang-format off
static const Property properties[] = {
    SIZE(MaxSharedMemoryPerBlock, 0), INT(MaxRegistersPerBlock), INT(WarpSize, WARP_SIZE),
    SIZE(MaxPitch, INT32_MAX), INT(MaxThreadsPerBlock),
    INT(MaxBlockDimX), INT(MaxBlockDimY), INT(MaxBlockDimZ, MOST_BLOCK_DEPTH),
    INT(MaxGridDimX, LARGEST_GRID_X), INT(MaxGridDimY, LARGEST_GRID_YZ),
    INT(MaxGridDimZ, LARGEST_GRID_YZ),
    INT(ClockRate, 0, IN_12), SIZE(TotalConstantMemory, 65536),
    INT(ComputeCapabilityMajor), INT(ComputeCapabilityMinor),
    SIZE(TextureAlignment, TEXTURE_ALIGNMENT), SIZE(TexturePitchAlignment, TEXTURE_PITCH_ALIGNMENT),
    INT(GpuOverlap, 1, IN_12),
    INT(MultiProcessorCount), INT(KernelExecTimeout, 0, IN_12), INT(Integrated),
    INT(CanMapHostMemory, 1), INT(ComputeMode, 0, IN_12),

    INT(MaxTexture1DWidth, 131072), INT(MaxTexture1DMipmappedWidth, 32768),
    INT(MaxTexture1DLinearWidth, LARGEST_LINEAR_TEXTURE, IN_12),
    INT(MaxTexture2DWidth, 131072), INT(MaxTexture2DHeight, 65536),
    INT(MaxTexture2DMipmappedWidth, 32768), INT(MaxTexture2DMipmappedHeight, 32768),
    INT(MaxTexture2DLinearWidth, 131072), INT(MaxTexture2DLinearHeight, 65000),
    INT(MaxTexture2DLinearPitch, 2097120),
    INT(MaxTexture2DGatherWidth, 32768), INT(MaxTexture2DGatherHeight, 32768),
    INT(MaxTexture3DWidth, 16384), INT(MaxTexture3DHeight, 16384), INT(MaxTexture3DDepth, 16384),
    INT(MaxTexture3DWidthAlt, 8192), INT(MaxTexture3DHeightAlt, 8192),
    INT(MaxTexture3DDepthAlt, 32768), INT(MaxTextureCubemapWidth, 32768),
    INT(MaxTexture1DLayeredWidth, 32768), INT(MaxTexture1DLayeredLayers, 2048),
    INT(MaxTexture2DLayeredWidth, 32768), INT(MaxTexture2DLayeredHeight, 32768),
    INT(MaxTexture2DLayeredLayers, 2048),
    INT(MaxTextureCubemapLayeredWidth, 32768), INT(MaxTextureCubemapLayeredLayers, 2046),
    INT(MaxSurface1DWidth, 32768), INT(MaxSurface2DWidth, 131072), INT(MaxSurface2DHeight, 65536),
    INT(MaxSurface3DWidth, 16384), INT(MaxSurface3DHeight, 16384), INT(MaxSurface3DDepth, 16384),
    INT(MaxSurface1DLayeredWidth, 32768), INT(MaxSurface1DLayeredLayers, 2048),
    INT(MaxSurface2DLayeredWidth, 32768), INT(MaxSurface2DLayeredHeight, 32768),
    INT(MaxSurface2DLayeredLayers, 2048), INT(MaxSurfaceCubemapWidth, 32768),
    INT(MaxSurfaceCubemapLayeredWidth, 32768), INT(MaxSurfaceCubemapLayeredLayers, 2046),
    SIZE(SurfaceAlignment, 512),

    INT(ConcurrentKernels, 1), INT(EccEnabled), INT(PciBusId), INT(PciDeviceId), INT(PciDomainId),
    INT(TccDriver), INT(AsyncEngineCount), INT(UnifiedAddressing, 1),
    INT(MemoryClockRate, 0, IN_12), INT(GlobalMemoryBusWidth), INT(L2CacheSize),
    INT(MaxPersistingL2CacheSize), INT(MaxThreadsPerMultiProcessor),
    INT(StreamPrioritiesSupported, 1), INT(GlobalL1CacheSupported, 1),
    INT(LocalL1CacheSupported, 1), SIZE(MaxSharedMemoryPerMultiprocessor, 0),
    INT(MaxRegistersPerMultiprocessor), INT(ManagedMemory, 1), INT(IsMultiGpuBoard),
    INT(MultiGpuBoardGroupID), INT(HostNativeAtomicSupported),
    INT(SingleToDoublePrecisionPerfRatio, 0, IN_12), INT(PageableMemoryAccess),
    INT(ConcurrentManagedAccess, 1), INT(ComputePreemptionSupported, 1),
    INT(CanUseHostPointerForRegisteredMem, 1), INT(CooperativeLaunch, 1),
    {96, 0, IN_12}, // cooperative launches on several devices
    SIZE(MaxSharedMemoryPerBlockOptin, 0), INT(PageableMemoryAccessUsesHostPageTables),
    INT(DirectManagedMemAccessFromHost), INT(MaxBlocksPerMultiprocessor),
    INT(MaxAccessPolicyWindowSize), SIZE(ReservedSharedMemoryPerBlock, 0),
    INT(HostRegisterSupported, 1), INT(SparseCudaArraySupported),
    INT(HostRegisterReadOnlySupported, 1), INT(TimelineSemaphoreInteropSupported),
    INT(MemoryPoolsSupported, 1), INT(GPUDirectRDMASupported), INT(GPUDirectRDMAFlushWritesOptions),
    INT(GPUDirectRDMAWritesOrdering), INT(MemoryPoolSupportedHandleTypes),
    INT(DeferredMappingCudaArraySupported), INT(IpcEventSupport), INT(ClusterLaunch),
    {0}, // unified function pointers
    {130, 0, IN_13}, {131, -1, IN_13}, {133, 0, IN_13}, {134, -1, IN_13}, // NUMA and MPS
    {139, 0, IN_13}, {140, 0, IN_13}, {143, 0, IN_13},                    // PCI ids, NUMA IPC
    {126, 1, IN_NEITHER}, // memory synchronisation domains
    {149, 1, IN_NEITHER}, {SMS_IN_A_LOCALITY_DOMAIN, 0, IN_NEITHER}, // locality domains
    {160, INT32_MAX, IN_NEITHER}, // the size from which a tensor map is a large one
};
// clang-format on

// Attributes up to this that are not in the table are features that the stand-in lacks.
enum { LAST_ATTRIBUTE = 160 };

static int value_of(const Property *property, int gpu)
{
    const Device *device = standin_device();
    switch (property->attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return (int)device->max_threads_per_block;
    case cudaDevAttrMaxSharedMemoryPerBlock: return (int)device->shared_bytes_per_block;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return (int)device->shared_bytes_per_block_opt_in;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return (int)device->shared_bytes_per_sm;
    case cudaDevAttrReservedSharedMemoryPerBlock: return (int)device->shared_bytes_reserved;
    case cudaDevAttrMaxRegistersPerBlock: return (int)device->max_registers_per_block;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return (int)device->registers_per_sm;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return (int)device->max_warps_per_sm * WARP_SIZE;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return (int)device->max_blocks_per_sm;
    case cudaDevAttrComputeCapabilityMajor: return (int)device->architecture / 10;
    case cudaDevAttrComputeCapabilityMinor: return (int)device->architecture % 10;
    case SMS_IN_A_LOCALITY_DOMAIN:
    case cudaDevAttrMultiProcessorCount: return (int)device->sm_count;
    case cudaDevAttrClockRate: return (int)(device->clock_mhz * 1000);
    case cudaDevAttrMemoryClockRate: return (int)(device->memory_clock_mhz * 1000);
    case cudaDevAttrGlobalMemoryBusWidth: return (int)device->memory_bus_bits;
    case cudaDevAttrL2CacheSize: return (int)device->l2_bytes;
    case cudaDevAttrMaxPersistingL2CacheSize: return (int)standin_gpu_most_persisting_bytes();
    case cudaDevAttrMaxAccessPolicyWindowSize:
        return standin_gpu_most_persisting_bytes() ? 1 << 27 : 0;
    case cudaDevAttrAsyncEngineCount: return (int)device->copy_engines;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
        return (int)(device->fp32_lanes / device->fp64_lanes);
    case cudaDevAttrPciBusId: return gpu + 1;
    default: return property->value;
    }
}

EXPORT cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    ENTER_QUERY();
    VALID_GPU(device);
    VALID(attr > 0 && (int)attr <= LAST_ATTRIBUTE);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (properties[i].attribute == (int)attr)
            ANSWER(value, value_of(&properties[i], device));
    ANSWER(value, 0);
}

cudaError_t properties_fill(struct cudaDeviceProp *all, int gpu)
{
    VALID(all);
    VALID_GPU(gpu);
    char *bytes = (char *)all;
    size_t offset = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
    memset(all, 0, offset);
    snprintf(all->name, sizeof all->name, "%s", standin_device()->full_name);
    snprintf(all->uuid.bytes, sizeof all->uuid.bytes, "warplint-%d", gpu);
    all->totalGlobalMem = standin_device()->memory_bytes;

    Presence ours = runtime_major >= 13 ? IN_13 : IN_12;
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        const Property *property = &properties[i];
        if (property->presence != IN_BOTH && property->presence != ours)
            continue;
        int64_t value = value_of(property, gpu);
        size_t size = property->is_size ? sizeof(size_t) : sizeof(int);
        offset = round_up(offset, size);
        memcpy(bytes + offset, &value, size);
        offset += size;
    }
    memset(bytes + offset, 0, sizeof(int) * (ours == IN_13 ? RESERVED_INTS_13 : RESERVED_INTS_12));
    return cudaSuccess;
}
