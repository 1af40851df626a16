__device__ int table[4] = {1, 2, 3, 4};
__constant__ int weights[4];
__managed__ int total = 5;
__global__ void weigh() { atomicAdd(&total, table[TID] * weights[TID]); }

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

CASE(linear_copies)
{
    int *a = upload(sequence(64)), *b = upload(sequence(64, 100)), host[64];
    EXPECT((size_t)a % 256 == 0 && type_of(a + 3) == cudaMemoryTypeDevice);
    EXPECT(type_of(host) == cudaMemoryTypeUnregistered);
    OK(cudaMemcpy(b, a + 32, 32 * sizeof(int), cudaMemcpyDeviceToDevice));
    OK(cudaMemset(b + 1, 0xff, sizeof(int)));
    OK(cudaMemcpy(host, b, sizeof host, cudaMemcpyDefault));
    EXPECT(host[0] == 32 && host[1] == -1 && host[31] == 63 && host[32] == 132);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    OK(cudaFree(a));
    OK(cudaFree(b));
}

CASE(bad_copies)
{
    std::vector<int> host(1 << 20);
    int *device = upload(sequence(64));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(device, host.data(), 1 << 22, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(host.data(), device, 1 << 22, cudaMemcpyDeviceToHost));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(host.data(), device, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy(device, host.data(), 4, (cudaMemcpyKind)9));
    FAILS(cudaErrorInvalidValue, cudaMemset(device, 0, 1 << 22));
    FAILS(cudaErrorInvalidValue, cudaMemset(host.data(), 0, 4));
    FAILS(cudaErrorInvalidPitchValue,
          cudaMemcpy2D(device, 8, host.data(), 8, 16, 2, cudaMemcpyHostToDevice));
    EXPECT(download(device, 64) == sequence(64));
    FAILS(cudaErrorInvalidValue, cudaFree(device + 1));
    FAILS(cudaErrorInvalidValue, cudaFree(host.data()));
    OK(cudaFree(device));
    FAILS(cudaErrorInvalidValue, cudaFree(device));
    OK(cudaFree(nullptr));
}

CASE(allocation_limits)
{
    size_t before, after, all;
    char *huge = nullptr, *none = (char *)1;
    OK(cudaMemGetInfo(&before, &all));
    FAILS(cudaErrorMemoryAllocation, cudaMalloc(&huge, all + 1));
    FAILS(cudaErrorMemoryAllocation, cudaMalloc(&huge, ~(size_t)0));
    FAILS(cudaErrorInvalidValue, cudaMalloc((void **)nullptr, 4));
    OK(cudaMalloc(&none, 0));
    EXPECT(!none);
    OK(cudaMalloc(&huge, all / 4 * 3));
    OK(cudaMemGetInfo(&after, &all));
    EXPECT(before - after >= all / 4 * 3);
    FAILS(cudaErrorMemoryAllocation, cudaMalloc(&none, all / 2));
    OK(cudaMemset(huge + all / 2, 7, 1));
    EXPECT(download(huge + all / 2, 1)[0] == 7);
    OK(cudaFree(huge));
}

CASE(pitched_memory)
{
    std::vector<int> host = sequence(5 * 4 * 3), back(5 * 4 * 3);
    int *rows;
    size_t pitch;
    OK(cudaMallocPitch(&rows, &pitch, 20, 4));
    EXPECT(pitch == 512);
    OK(cudaMemcpy2D(rows, pitch, host.data(), 20, 20, 4, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows, pitch, 0, 4, 4));
    OK(cudaMemcpy2DAsync(back.data(), 20, rows, pitch, 20, 4, cudaMemcpyDeviceToHost));
    OK(cudaStreamSynchronize(0));
    EXPECT(back[15] == 0 && back[16] == 16 && back[19] == 19);

    cudaPitchedPtr box;
    OK(cudaMalloc3D(&box, make_cudaExtent(20, 4, 3)));
    OK(cudaMemset3D(box, 0, make_cudaExtent(20, 4, 3)));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = make_cudaPitchedPtr(host.data(), 20, 20, 4), in.srcPos = make_cudaPos(4, 1, 1);
    in.dstPtr = box, in.dstPos = make_cudaPos(8, 2, 0);
    in.extent = make_cudaExtent(8, 2, 2), in.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&in));
    out.srcPtr = box, out.dstPtr = make_cudaPitchedPtr(back.data(), 20, 20, 4);
    out.extent = make_cudaExtent(20, 4, 3), out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&out));
    EXPECT(back[11] == 0 && back[12] == 26 && back[38] == 52 && back[52] == 0);
}

CASE(host_memory)
{
    int *pinned, *mapped;
    unsigned flags;
    OK(cudaHostAlloc(&pinned, 128, cudaHostAllocMapped));
    OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
    OK(cudaHostGetFlags(&flags, pinned));
    EXPECT(type_of(pinned) == cudaMemoryTypeHost && (flags & cudaHostAllocMapped));
    pinned[31] = 1;
    add<<<1, 32>>>(mapped, 2);
    OK(cudaDeviceSynchronize());
    EXPECT(pinned[31] == 3);
    OK(cudaFreeHost(pinned));

    std::vector<int> own = sequence(4096);
    FAILS(cudaErrorInvalidValue, cudaHostGetDevicePointer(&mapped, own.data(), 0));
    OK(cudaHostRegister(own.data(), 4096 * sizeof(int), cudaHostRegisterMapped));
    FAILS(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(own.data(), 64, 0));
    OK(cudaHostGetDevicePointer(&mapped, own.data(), 0));
    add<<<16, 256>>>(mapped, 1);
    OK(cudaDeviceSynchronize());
    OK(cudaHostUnregister(own.data()));
    FAILS(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(own.data()));
    EXPECT(own == sequence(4096, 1));
}

CASE(managed_memory)
{
    int *values, read_mostly = 0;
    OK(cudaMallocManaged(&values, 4096));
    EXPECT(type_of(values) == cudaMemoryTypeManaged);
    values[9] = 4;
#if CUDART_VERSION >= 13000
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
    OK(cudaMemPrefetchAsync(values, 4096, device, 0));
#else
    int device = 0;
    OK(cudaMemPrefetchAsync(values, 4096, device));
#endif
    OK(cudaMemAdvise(values, 4096, cudaMemAdviseSetReadMostly, device));
    OK(cudaMemRangeGetAttribute(&read_mostly, 4, cudaMemRangeAttributeReadMostly, values, 4096));
    scale<<<1, 32>>>(values, 3);
    OK(cudaDeviceSynchronize());
    EXPECT(values[9] == 12 && read_mostly == 1);
    OK(cudaFree(values));
}

CASE(stream_ordered_memory)
{
    cudaStream_t stream;
    cudaMemPool_t pool;
    unsigned long long threshold = 1 << 20, got = 0;
    int *values, last = 0;
    OK(cudaStreamCreate(&stream));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &got));
    EXPECT(got == threshold);
    OK(cudaMallocFromPoolAsync(&values, 128, pool, stream));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &got));
    EXPECT(got == 128);
    OK(cudaMemsetAsync(values, 0, 128, stream));
    add<<<1, 32, 0, stream>>>(values, 6);
    OK(cudaMemcpyAsync(&last, values + 31, 4, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(values, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(last == 6);
    OK(cudaStreamDestroy(stream));
}

CASE(symbols)
{
    int host[4] = {10, 20, 30, 40}, *address;
    size_t size;
    EXPECT(total == 5);
    OK(cudaMemcpyToSymbol(weights, host, sizeof host));
    OK(cudaMemcpyToSymbol(table, host, 4, 12));
    weigh<<<1, 4>>>();
    OK(cudaDeviceSynchronize());
    EXPECT(total == 5 + 10 + 40 + 90 + 400);
    OK(cudaMemcpyFromSymbol(host, table, 8, 8));
    OK(cudaGetSymbolAddress((void **)&address, table));
    OK(cudaGetSymbolSize(&size, table));
    EXPECT(host[0] == 3 && host[1] == 10 && size == 16 && download(address, 4)[1] == 2);
    FAILS(cudaErrorInvalidValue, cudaMemcpyToSymbol(table, host, 16, 4));
    FAILS(cudaErrorInvalidSymbol, cudaMemcpyToSymbol((const void *)host, host, 4));
}
