// The groups of corners.cu for allocations, copies, managed memory and pools.
static void allocations()
{
    cudaPitchedPtr box;
    cudaPointerAttributes attributes;
    SHOW(cudaMallocManaged(&fresh, 0));
    SHOW(cudaMallocManaged(&fresh, 4, 0));
    SHOW(cudaMallocManaged(&fresh, 4, cudaMemAttachSingle));
    SHOW(cudaMallocManaged((void **)nullptr, 4));
    SHOW(cudaMallocHost(&fresh, 0));
    SHOW(cudaMallocHost((void **)nullptr, 4));
    SHOW(cudaHostAlloc(&fresh, 4, 64));
    SHOW(cudaMallocPitch(&fresh, &pitch, 0, 4));
    SHOW(pitch);
    SHOW(cudaMallocPitch(&fresh, &pitch, 4, 0));
    SHOW(pitch);
    SHOW(cudaMallocPitch(&fresh, nullptr, 4, 4));
    SHOW(cudaMallocPitch(&fresh, &pitch, 1ull << 30, 1ull << 30));
    SHOW(cudaMalloc3D(&box, make_cudaExtent(4, 4, 0)));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFreeHost(managed));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(pinned + 1));
    SHOW(cudaGetSymbolAddress((void **)&fresh, variable));
    SHOW(cudaFree(fresh));
    SHOW(cudaGetSymbolAddress((void **)&fresh, (const void *)host));
    SHOW(cudaGetSymbolAddress((void **)&fresh, (const void *)nullptr));
    SHOW(cudaGetSymbolSize(&size, (const void *)set));
    SHOW(cudaPointerGetAttributes(&attributes, nullptr));
    SHOW(attributes.type);
    SHOW(attributes.device);
    SHOW(cudaPointerGetAttributes(nullptr, device));
    SHOW(cudaMemGetInfo(nullptr, nullptr));
}

static void host_memory()
{
    SHOW(cudaHostRegister(nullptr, 4, 0));
    SHOW(cudaHostRegister(host, 0, 0));
    SHOW(cudaHostRegister(host, 64, 64));
    SHOW(cudaHostRegister(device, 64, 0));
    SHOW(cudaHostRegister(pinned, 64, 0));
    SHOW(cudaHostRegister(managed, 64, 0));
    SHOW(cudaHostUnregister(nullptr));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaHostUnregister(device));
    SHOW(cudaHostGetFlags(&flags, host));
    SHOW(cudaHostGetFlags(&flags, device));
    SHOW(cudaHostGetFlags(&flags, pinned));
    SHOW(flags);
    SHOW(cudaHostGetDevicePointer((void **)&fresh, pinned, 1));
    SHOW(cudaHostGetDevicePointer((void **)&fresh, device, 0));
    SHOW(cudaHostGetDevicePointer((void **)&fresh, managed, 0));
    SHOW(cudaHostRegister(host, 256, 0));
    SHOW(cudaHostRegister(host + 32, 256, 0));
    SHOW(cudaHostRegister(host + 128, 256, 0));
    SHOW(cudaHostUnregister(host + 1));
    SHOW(cudaFreeHost(host));
    SHOW(cudaMemcpy(device, host, 400, up));
    SHOW(cudaHostUnregister(host));
}

static void copies()
{
    SHOW(cudaMemcpy2D(device, 16, host, 16, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 64, host, 16, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 0, host, 0, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 16, host, 64, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 64, host, 16, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 0, host, 0, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 16, host, 16, 64, 0, up));
    SHOW(cudaMemcpy2D(device, 1ull << 32, host, 64, 64, 1, up));
    SHOW(cudaMemcpy2DAsync(host, 16, device, 16, 64, 1, down, stream));
    SHOW(cudaMemcpy2D(device, 16, device + 64, 16, 64, 1, within));
    SHOW(cudaMemset2D(device, 16, 0, 64, 1));
    SHOW(cudaMemset2D(device, 16, 0, 64, 2));
    SHOW(cudaMemset2D(nullptr, 16, 0, 0, 2));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset(device + 1023, 0, 8));
    SHOW(cudaMemcpy(device, host, 0, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(device, device + 64, 4, up));
    SHOW(cudaMemcpy(device, device + 64, 4, down));
    SHOW(cudaMemcpy(device, host, 4, down));
    SHOW(cudaMemcpy(device, host, 4, within));
    SHOW(cudaMemcpy(host, device, 4, within));
    SHOW(cudaMemcpy(pinned, device, 4, up));
    SHOW(cudaMemcpy(pinned, device, 4, within));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, host + 8, 4, up));
    SHOW(cudaMemcpy(host, host + 8, 4, down));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDefault));
    SHOW(cudaMemcpy(device, device, 4, within));
    SHOW(cudaMemcpy(device + 1023, host, 8, up));
    SHOW(cudaMemcpy(nullptr, device, 4, down));
    SHOW(cudaMemcpyPeer(device, 0, device + 8, 0, 4));
    SHOW(cudaMemcpyPeer(device, 99, device + 8, 0, 4));
    SHOW(cudaMemcpyPeer(device, 99, device + 8, 0, 0));
    SHOW(cudaMemcpyToSymbol(variable, host, 0, 99));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, down));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDefault));
    SHOW(cudaMemcpyToSymbol((const void *)nullptr, host, 4));
    SHOW(cudaMemcpyToSymbol((const void *)device, host, 4));
    SHOW(cudaMemcpyToSymbol((const void *)host, host, 0));
    SHOW(cudaMemcpyFromSymbol(host, variable, 4, 0, up));
    SHOW(cudaMemcpyFromSymbol(host, variable, 4, 16));
    SHOW(cudaMemcpy3D(nullptr));
    cudaMemcpy3DParms box = {};
    SHOW(cudaMemcpy3D(&box));
    box.srcPtr = make_cudaPitchedPtr(host, 16, 16, 4), box.extent = make_cudaExtent(16, 4, 2), box.kind = up;
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 8, 8, 4);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 16, 16, 2);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 8, 8, 4), box.extent = make_cudaExtent(16, 1, 1);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 16, 16, 0), box.extent = make_cudaExtent(16, 4, 1);
    SHOW(cudaMemcpy3D(&box));
    box.extent.depth = 2;
    SHOW(cudaMemcpy3D(&box));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 16, 16, 0), 0, make_cudaExtent(16, 4, 1)));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 16, 16, 2), 0, make_cudaExtent(16, 4, 2)));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 8, 8, 4), 0, make_cudaExtent(16, 4, 2)));
}

static void managed_memory()
{
    SHOW(cudaMemPrefetchAsync(managed, 0, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, gpu0, 1));
    SHOW(cudaMemPrefetchAsync(managed, 1 << 24, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(device, 4096, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(pinned, 4096, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeDevice, 99}, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeInvalid, 0}, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeHost, 0}, 0));
    SHOW(cudaMemAdvise(device, 4096, cudaMemAdviseSetReadMostly, gpu0));
    SHOW(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, gpu0));
    SHOW(cudaMemAdvise(managed, 4096, (cudaMemoryAdvise)99, gpu0));
    SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 99}));
    SHOW(cudaMemRangeGetAttribute(host, 8, cudaMemRangeAttributeReadMostly, managed, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributeReadMostly, device, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, (cudaMemRangeAttribute)99, managed, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributeLastPrefetchLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, gpu0));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationId, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaStreamAttachMemAsync(stream, device, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 8, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed + 1, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(cudaStreamLegacy, managed, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 4096, cudaMemAttachSingle));
    SHOW(cudaMallocManaged(&fresh, 100));
    SHOW(cudaStreamAttachMemAsync(stream, fresh, 100, cudaMemAttachSingle));
    SHOW(cudaMemPrefetchAsync(fresh, 128, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(host, 128, gpu0, 0));
}

static void pools()
{
    cudaMemPool_t own;
    cudaMemPoolProps properties = {};
    cudaMemAccessFlags access;
    cudaMemLocation place = gpu0;
    unsigned long long bytes = 5;
    SHOW(cudaMallocAsync(&fresh, 0, stream));
    SHOW(cudaMallocAsync((void **)nullptr, 4, stream));
    SHOW(cudaMallocAsync(&fresh, 1ull << 50, stream));
    SHOW(cudaMallocFromPoolAsync(&fresh, 4, nullptr, stream));
    SHOW(cudaFreeAsync(host, stream));
    SHOW(cudaFreeAsync(pinned, stream));
    SHOW(cudaFreeAsync(managed, stream));
    SHOW(cudaFreeAsync(device + 1, stream));
    SHOW(cudaFreeAsync(device, stream));
    SHOW(cudaMallocAsync(&fresh, 64, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaMallocAsync(&fresh, 64, stream));
    SHOW(cudaFree(fresh));
    SHOW(cudaFreeAsync(nullptr, stream));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    SHOW(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)99, &bytes));
    SHOW(cudaMemPoolGetAccess(&access, pool, &place));
    SHOW(access);
    cudaMemAccessDesc none = {gpu0, cudaMemAccessFlagsProtNone};
    SHOW(cudaMemPoolSetAccess(pool, &none, 1));
    SHOW(cudaDeviceGetDefaultMemPool(&own, 99));
    SHOW(cudaDeviceSetMemPool(99, pool));
    SHOW(cudaDeviceSetMemPool(0, nullptr));
    SHOW(cudaMemPoolCreate(&own, &properties));
    properties.location = gpu0;
    SHOW(cudaMemPoolCreate(&own, &properties));
    properties.allocType = cudaMemAllocationTypePinned, properties.location.id = 99;
    SHOW(cudaMemPoolCreate(&own, &properties));
    SHOW(cudaMemGetDefaultMemPool(&own, &place, cudaMemAllocationTypePinned));
    SHOW(own == pool);
}
