__global__ void fetch_1d(cudaTextureObject_t texture, float *out) { out[TID] = tex1Dfetch<float>(texture, TID); }
__global__ void fetch_2d(cudaTextureObject_t texture, float *out) { out[TID] = tex2D<float>(texture, TID + 0.5f, 1.5f); }
__global__ void fetch_3d(cudaTextureObject_t texture, float *out) { out[TID] = tex3D<float>(texture, TID + 0.5f, 1.5f, 2.5f); }
__global__ void fetch_layer(cudaTextureObject_t texture, float *out) { out[TID] = tex2DLayered<float>(texture, TID + 0.5f, 1.5f, 2); }
__global__ void fetch_level(cudaTextureObject_t texture, float *out) { out[TID] = tex2DLod<float>(texture, 0.9f, 0.9f, 1); }
__global__ void paint(cudaSurfaceObject_t surface) { surf2Dwrite(-1.0f, surface, TID * 4, 1); }

static const cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};

static cudaResourceDesc resource_of(cudaArray_t array)
{
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    return resource;
}

// What thread 3 reads.
static float fetch(void (*kernel)(cudaTextureObject_t, float *), cudaResourceDesc resource, cudaTextureDesc how = {})
{
    cudaTextureObject_t texture;
    cudaResourceDesc kept;
    float *out = upload(std::vector<float>(4));
    OK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
    OK(cudaGetTextureObjectResourceDesc(&kept, texture));
    EXPECT(kept.resType == resource.resType);
    kernel<<<1, 4>>>(texture, out);
    float value = download(out, 4)[3];
    OK(cudaDestroyTextureObject(texture));
    return value;
}

CASE(textures_on_linear_memory)
{
    cudaResourceDesc resource = {};
    float *values = upload(sequence<float>(256));
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {values, floats, 1024};
    EXPECT(fetch(fetch_1d, resource) == 3);
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {values, floats, 100, 2, 512};
    EXPECT(fetch(fetch_2d, resource) == 131);
}

CASE(arrays_and_surfaces)
{
    std::vector<float> host = sequence<float>(32);
    cudaArray_t array;
    cudaSurfaceObject_t surface;
    cudaChannelFormatDesc format;
    cudaExtent extent;
    OK(cudaMallocArray(&array, &floats, 8, 4, cudaArraySurfaceLoadStore));
    OK(cudaArrayGetInfo(&format, &extent, nullptr, array));
    EXPECT(format.x == 32 && extent.width == 8 && extent.height == 4 && extent.depth == 0);
    OK(cudaMemcpy2DToArray(array, 0, 0, host.data(), 32, 32, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy2DToArray(array, 0, 1, host.data(), 32, 32, 4, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = resource_of(array);
    EXPECT(fetch(fetch_2d, resource) == 11);
    OK(cudaCreateSurfaceObject(&surface, &resource));
    paint<<<1, 4>>>(surface);
    OK(cudaMemcpy2DFromArray(host.data(), 8, array, 12, 1, 8, 2, cudaMemcpyDeviceToHost));
    EXPECT(host[0] == -1 && host[1] == 12 && host[2] == 19);
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFreeArray(array));
    format = {32, 16, 0, 0, cudaChannelFormatKindFloat};
    FAILS(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&array, &format, 8, 4));
}

CASE(volumes_layers_and_levels)
{
    std::vector<float> host = sequence<float>(64);
    cudaArray_t array;
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host.data(), 16, 4, 4);
    copy.extent = make_cudaExtent(4, 4, 4), copy.kind = cudaMemcpyHostToDevice;
    for (unsigned flags : {0, cudaArrayLayered}) {
        OK(cudaMalloc3DArray(&copy.dstArray, &floats, copy.extent, flags));
        OK(cudaMemcpy3D(&copy));
        EXPECT(fetch(flags ? fetch_layer : fetch_3d, resource_of(copy.dstArray)) == 39);
        OK(cudaFreeArray(copy.dstArray));
    }
    cudaResourceDesc resource = {};
    cudaTextureDesc how = {};
    resource.resType = cudaResourceTypeMipmappedArray;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &floats, make_cudaExtent(8, 8, 0), 3));
    OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, 1));
    OK(cudaMemcpy2DToArray(array, 0, 0, host.data(), 16, 16, 4, cudaMemcpyHostToDevice));
    how.normalizedCoords = 1, how.maxMipmapLevelClamp = 2;
    EXPECT(fetch(fetch_level, resource, how) == 15);
    OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}
