// The groups of corners.cu for kernels, devices, arrays, and what follows a fault.
static void kernels()
{
    cudaFuncAttributes attributes;
    cudaLaunchConfig_t config = {1, 32};
    LAUNCH(set<<<1, 0>>>(device, 1));
    LAUNCH(set<<<1, dim3(1, 1, 65)>>>(device, 1));
    LAUNCH(set<<<1u << 31, 1>>>(device, 1));
    LAUNCH(set<<<1, 1, 49153>>>(device, 1));
    SHOW(cudaLaunchKernel((const void *)host, 1, 1, arguments, 0, 0));
    SHOW(cudaLaunchKernel((const void *)set, 1, 1, nullptr, 0, 0));
    SHOW((config.gridDim = 0, cudaLaunchKernelExC(&config, (const void *)set, arguments)));
    SHOW(cudaLaunchCooperativeKernel((const void *)set, 0, 1, arguments, 0, 0));
    SHOW(cudaFuncGetAttributes(nullptr, set));
    SHOW(cudaFuncGetAttributes(&attributes, (const void *)nullptr));
    SHOW(cudaFuncGetAttributes(&attributes, (const void *)host));
    SHOW(cudaFuncGetAttributes(&attributes, other));
    SHOW(attributes.constSizeBytes);
    SHOW(attributes.maxDynamicSharedSizeBytes);
    SHOW(attributes.preferredShmemCarveout);
    SHOW(attributes.cacheModeCA);
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeClusterSchedulingPolicyPreference, 1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeClusterDimMustBeSet, 0));
    SHOW(cudaFuncSetAttribute(set, (cudaFuncAttribute)99, 0));
    SHOW(cudaFuncSetCacheConfig(set, (cudaFuncCache)9));
    SHOW(cudaFuncGetParamInfo((const void *)set, 2, &size, &pitch));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 0, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 2048, 0));
    SHOW(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 32, 100 << 10));
    SHOW(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, set, 32, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, set, 32, 0, 4));
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, set, 99, 1024));
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, set, 0, 32));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, 16));
    LAUNCH(set<<<1, 1, 32>>>(device, 1));
}

#define LIMIT(name, value)                            \
    SHOW(cudaDeviceSetLimit(cudaLimit##name, value)); \
    SHOW(cudaDeviceGetLimit(&size, cudaLimit##name) ? -1 : (long long)size)

static void devices()
{
    char text[32];
    for (int limit = 0; limit < 8; limit++) {
        size = 0;
        SHOW(cudaDeviceGetLimit(&size, (cudaLimit)limit));
        SHOW(size);
    }
    LIMIT(DevRuntimeSyncDepth, 4);
    LIMIT(StackSize, 1001);
    LIMIT(StackSize, 1 << 20);
    LIMIT(MallocHeapSize, 16 << 20);
    LIMIT(PrintfFifoSize, 16 << 20);
    LIMIT(DevRuntimePendingLaunchCount, 4096);
    LIMIT(MaxL2FetchGranularity, 32);
    LIMIT(MaxL2FetchGranularity, 256);
    LIMIT(PersistingL2CacheSize, 1 << 30);
    LIMIT(PersistingL2CacheSize, 0);
    SHOW(cudaDeviceSetLimit((cudaLimit)99, 1));
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)10));
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)99));
    SHOW(cudaDeviceGetLimit(nullptr, cudaLimitStackSize));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaGetDevice(nullptr));
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaGetDeviceProperties(nullptr, 0));
    SHOW(cudaRuntimeGetVersion(nullptr));
    SHOW(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)0, 0));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW(flags);
    SHOW(cudaSetDeviceFlags(3));
    SHOW(cudaSetDeviceFlags(1 << 10));
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW(flags);
    SHOW(cudaInitDevice(99, 0, 0));
    SHOW(cudaInitDevice(0, 0, 8));
    SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 0));
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 99));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceEnablePeerAccess(99, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
    SHOW(cudaDeviceGetPCIBusId(text, 4, 0));
    SHOW(cudaDeviceGetByPCIBusId(&number, "nonsense"));
    SHOW(cudaDeviceGetByPCIBusId(&number, "0000:FE:1F.0"));
    SHOW(cudaDeviceGraphMemTrim(99));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
    SHOW((cudaSetDevice(-1), cudaDeviceReset(), cudaGetLastError()));
    SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize) ? -1 : (long long)size);
    SHOW(cudaMalloc(&fresh, 4));
    LAUNCH(set<<<1, 1, 60 << 10>>>(fresh, 1));
}

static void arrays()
{
    cudaArray_t array, unused;
    cudaMipmappedArray_t levels;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>(), three = {32, 32, 32, 0, cudaChannelFormatKindFloat};
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    SHOW(cudaMallocArray(&unused, &format, 0, 4));
    SHOW(cudaMallocArray(&unused, &three, 4, 4));
    SHOW(cudaMallocArray(&unused, nullptr, 4, 4));
    SHOW(cudaMallocArray(&unused, &format, 1 << 20, 4));
    SHOW(cudaMallocArray(&unused, &format, 4, 100000));
    SHOW(cudaMallocArray(&unused, &format, 4, 4, 1 << 12));
    SHOW(cudaMallocArray(&unused, &format, 4, 4, cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 0, 4)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 40000)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 4000), cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 12), cudaArrayCubemap));
    SHOW(cudaMallocMipmappedArray(&levels, &format, make_cudaExtent(4, 4, 0), 99));
    SHOW(cudaGetMipmappedArrayLevel(&unused, levels, 3));
    SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, nullptr));
    SHOW(cudaMallocArray(&array, &format, 8, 8));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 64, 64, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 32, 2, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 32, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 8, host, 32, 32, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 32, 32, 1, down));
    SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 32, 1, up));
    SHOW(cudaMemcpy2DFromArray(host, 32, array, 0, 0, 32, 1, up));
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.array.array = array;
    SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    resource.resType = cudaResourceTypeLinear, resource.res.linear = {device + 1, format, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {device, format, 0};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {host, format, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {device, format, 4, 4, 20};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.pitch2D = {device + 8, format, 4, 4, 32};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    for (int offset : {4, 8, 16, 32, 64, 128}) {
        resource.resType = cudaResourceTypeLinear, resource.res.linear = {device + offset, format, 64};
        SHOW(offset);
        SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {device + offset, format, 4, 4, 32};
        SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    }
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaMallocArray(&unused, &format, 131072));
    SHOW(cudaMallocArray(&unused, &format, 4, 65536));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 32768)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 0, 2048), cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 2046), cudaArrayLayered | cudaArrayCubemap));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 2052), cudaArrayLayered | cudaArrayCubemap));
}

static void after_a_fault()
{
    cudaDeviceProp properties;
    stop<<<1, 1, 0, stream>>>();
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetDevice(&number));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaStreamQuery(side));
    SHOW(cudaEventQuery(unrecorded));
    SHOW(cudaEventDestroy(event));
    SHOW(cudaFree(device));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaMemGetInfo(&size, &size));
    SHOW(cudaLaunchHostFunc(stream, nothing, nullptr));
    LAUNCH(set<<<1, 32>>>(device, 1));
}
