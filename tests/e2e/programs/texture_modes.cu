// Reads textures of every geometry, format and mode at seeded coordinates, and uses surfaces with
// every boundary mode. Each case prints its name and the bits of its results, for comparison with
// tests/unit/instructions/h100_textures.txt. An argument gives the number of samples a case.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_fp16.h>
#include <vector>

#define CHECK(call)                                                                   \
    if (cudaError_t status = (call)) {                                                \
        fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status));       \
        exit(1);                                                                      \
    }

enum Shape { INDEXED, LINE, PLANE, PITCHED, VOLUME, LINES, PLANES, CUBE, CUBES, LEVEL, GRADIENT, GATHER };
static const char *const shape_names[] = {"indexed", "1d",   "2d",    "pitched", "3d",       "a1d",
                                          "a2d",     "cube", "acube", "level",   "gradient", "gather"};

struct Format {
    const char *name;
    cudaChannelFormatKind kind;
    int bits, channels;
    bool normalised, srgb;
};

static const Format formats[] = {
    {"f32x4", cudaChannelFormatKindFloat, 32, 4},
    {"f32", cudaChannelFormatKindFloat, 32, 1},
    {"f16x2", cudaChannelFormatKindFloat, 16, 2},
    {"unorm8x4", cudaChannelFormatKindUnsigned, 8, 4, true},
    {"snorm8x2", cudaChannelFormatKindSigned, 8, 2, true},
    {"unorm16", cudaChannelFormatKindUnsigned, 16, 1, true},
    {"snorm16x2", cudaChannelFormatKindSigned, 16, 2, true},
    {"srgb8x4", cudaChannelFormatKindUnsigned, 8, 4, true, true},
    {"s8x4", cudaChannelFormatKindSigned, 8, 4},
    {"u16x2", cudaChannelFormatKindUnsigned, 16, 2},
    {"s32", cudaChannelFormatKindSigned, 32, 1},
};

static int samples = 8;
static float4 *points, *results;

__host__ __device__ unsigned scramble(unsigned x)
{
    x = (x ^ x >> 16) * 0x7feb352du + 1;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

__global__ void fetch(cudaTextureObject_t texture, Shape shape, const float4 *points, float4 *results)
{
    float4 p = points[blockIdx.x * 8 + threadIdx.x], &result = results[blockIdx.x * 8 + threadIdx.x];
    int layer = threadIdx.x % 4;
    switch (shape) {
    case INDEXED: result = tex1Dfetch<float4>(texture, (int)p.x); break;
    case LINE: result = tex1D<float4>(texture, p.x); break;
    case PLANE:
    case PITCHED: result = tex2D<float4>(texture, p.x, p.y); break;
    case VOLUME: result = tex3D<float4>(texture, p.x, p.y, p.z); break;
    case LINES: result = tex1DLayered<float4>(texture, p.x, layer); break;
    case PLANES: result = tex2DLayered<float4>(texture, p.x, p.y, layer); break;
    case CUBE: result = texCubemap<float4>(texture, p.x - .5f, p.y - .5f, p.z - .5f); break;
    case CUBES: result = texCubemapLayered<float4>(texture, p.x - .5f, p.y - .5f, p.z - .5f, layer); break;
    case LEVEL: result = tex2DLod<float4>(texture, p.x, p.y, p.w * 2); break;
    case GRADIENT: result = tex2DGrad<float4>(texture, p.x, p.y, {p.z / 4, 0}, {0, p.w / 4}); break;
    case GATHER: result = tex2Dgather<float4>(texture, p.x, p.y, 1); break;
    }
}

static std::vector<char> make_texels(const Format &format, size_t count, unsigned seed)
{
    std::vector<char> bytes(count * format.channels * format.bits / 8);
    for (size_t i = 0; i < count * format.channels; i++) {
        unsigned bits = scramble(seed * 4096 + i);
        float value = (int)bits * 0x1p-28f;
        __half half = __float2half(value);
        const void *source = format.kind != cudaChannelFormatKindFloat ? (void *)&bits
                             : format.bits == 32                       ? (void *)&value
                                                                       : (void *)&half;
        memcpy(&bytes[i * format.bits / 8], source, format.bits / 8);
    }
    return bytes;
}

static void fill(cudaArray_t array, const Format &format, cudaExtent size, unsigned seed)
{
    size = {size.width, size.height ? size.height : 1, size.depth ? size.depth : 1};
    std::vector<char> texels = make_texels(format, size.width * size.height * size.depth, seed);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {texels.data(), size.width * format.channels * format.bits / 8, size.width, size.height};
    copy.dstArray = array;
    copy.extent = size;
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
}

static cudaResourceDesc make_resource(Shape shape, const Format &format)
{
    static const cudaExtent sizes[] = {{13},      {13},      {13, 6},    {13, 6}, {13, 6, 5}, {13, 0, 3},
                                       {13, 6, 3}, {5, 5, 6}, {5, 5, 18}, {16, 8}, {16, 8},    {13, 6}};
    int bits = format.bits, wide = format.channels == 4 ? bits : 0;
    cudaChannelFormatDesc channels = {bits, format.channels > 1 ? bits : 0, wide, wide, format.kind};
    cudaExtent size = sizes[shape];
    cudaResourceDesc resource = {};
    if (shape == INDEXED || shape == PITCHED) {
        size_t row = size.width * format.channels * bits / 8, pitch;
        void *memory;
        CHECK(cudaMallocPitch(&memory, &pitch, row, 6));
        CHECK(cudaMemcpy2D(memory, pitch, make_texels(format, 13 * 6, 0).data(), row, row, 6, cudaMemcpyDefault));
        resource.resType = shape == INDEXED ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
        if (shape == INDEXED)
            resource.res.linear = {memory, channels, row};
        else
            resource.res.pitch2D = {memory, channels, size.width, size.height, pitch};
    } else if (shape == LEVEL || shape == GRADIENT) {
        resource.resType = cudaResourceTypeMipmappedArray;
        CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, size, 4));
        for (unsigned level = 0; level < 4; level++) {
            cudaArray_t array;
            CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
            fill(array, format, {size.width >> level, size.height >> level}, level);
        }
    } else {
        unsigned flags = (shape == LINES || shape == PLANES || shape == CUBES ? cudaArrayLayered : 0) |
                         (shape == CUBE || shape == CUBES ? cudaArrayCubemap : 0) |
                         (shape == GATHER ? cudaArrayTextureGather : cudaArraySurfaceLoadStore);
        CHECK(cudaMalloc3DArray(&resource.res.array.array, &channels, size, flags));
        fill(resource.res.array.array, format, size, 0);
    }
    return resource;
}

static void print_results()
{
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 4 * samples; i++)
        printf("%c%x", i ? ' ' : '\t', ((unsigned *)results)[i]);
    puts("");
}

static void read_texture(Shape shape, const Format &format, int addressing, bool normalised, bool filter)
{
    cudaResourceDesc resource = make_resource(shape, format);
    cudaTextureDesc mode = {};
    for (int axis = 0; axis < 3; axis++)
        mode.addressMode[axis] = (cudaTextureAddressMode)addressing;
    mode.filterMode = mode.mipmapFilterMode = filter ? cudaFilterModeLinear : cudaFilterModePoint;
    mode.readMode = format.normalised ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    mode.sRGB = format.srgb;
    mode.normalizedCoords = normalised;
    mode.borderColor[0] = 0.25f;
    mode.borderColor[1] = -3;
    mode.maxMipmapLevelClamp = 3;
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &mode, nullptr));
    for (int i = 0; i < 4 * samples; i++) {
        unsigned bits = scramble(i + 65536 * (shape + 16 * addressing));
        float unit = bits % 4 ? (bits >> 8) * 0x1.8p-24f - .25f : (bits >> 27) / 8.f - 1.5f;
        ((float *)points)[i] = normalised ? unit : unit * (i % 4 ? 6 : 12);
    }
    fetch<<<samples / 8, 8>>>(texture, shape, points, results);
    printf("%s %s addressing=%d normalised=%d filter=%d", shape_names[shape], format.name, addressing,
           normalised, filter);
    print_results();
    CHECK(cudaDestroyTextureObject(texture));
}

// Reads a little outside the surface, and writes there too when such writes are dropped.
template <cudaSurfaceBoundaryMode mode>
__global__ void use_surface(cudaSurfaceObject_t surface, Shape shape, bool write, uint4 *results)
{
    unsigned i = blockIdx.x * 8 + threadIdx.x, bits = scramble(i / 2);
    int x = ((int)(bits % 15) - 1) * 16, y = (int)(bits / 16 % 7) - (int)(i % 2), z = bits / 256 % 3;
    uint4 value = {bits, 1, 2, 3}, &result = results[i];
    if (shape == LINE) {
        if (write)
            surf1Dwrite<unsigned short>(x, surface, x + 2, mode);
        else
            result = surf1Dread<uint4>(surface, x, mode);
    } else if (shape == PLANE) {
        if (write)
            surf2Dwrite<uchar4>({1, 2, 3, (unsigned char)y}, surface, x + 4, y, mode);
        else
            result = surf2Dread<uint4>(surface, x, y, mode);
    } else if (shape == VOLUME) {
        if (write)
            surf3Dwrite(value, surface, x, y, z, mode);
        else
            result = surf3Dread<uint4>(surface, x, y, z, mode);
    } else if (write) {
        surf2DLayeredwrite<unsigned char>(z, surface, x + 1, y, z, mode);
    } else {
        result = surf2DLayeredread<uint4>(surface, x, y, z, mode);
    }
}

static void read_and_write_surface(Shape shape)
{
    cudaResourceDesc resource = make_resource(shape, formats[0]);
    cudaSurfaceObject_t surface;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    use_surface<cudaBoundaryModeZero><<<1, 4>>>(surface, shape, true, (uint4 *)results);
    use_surface<cudaBoundaryModeZero><<<samples / 8, 8>>>(surface, shape, false, (uint4 *)results);
    printf("surface %s zero", shape_names[shape]);
    print_results();
    use_surface<cudaBoundaryModeClamp><<<samples / 8, 8>>>(surface, shape, false, (uint4 *)results);
    printf("surface %s clamp", shape_names[shape]);
    print_results();
}

int main(int count, char **arguments)
{
    samples = count > 1 ? atoi(arguments[1]) : samples;
    CHECK(cudaMallocManaged(&points, samples * sizeof *points));
    CHECK(cudaMallocManaged(&results, samples * sizeof *results));
    for (const Format &format : formats) {
        read_texture(INDEXED, format, cudaAddressModeClamp, false, false);
        bool filters = format.kind == cudaChannelFormatKindFloat || format.normalised;
        for (int filter = 0; filter <= filters; filter++) {
            read_texture(LINE, format, cudaAddressModeClamp, false, filter);
            read_texture(PLANE, format, cudaAddressModeBorder, false, filter);
        }
    }
    for (int filter = 0; filter < 2; filter++) {
        for (int addressing = 0; addressing < 4; addressing++)
            for (int normalised = 0; normalised < 2; normalised++)
                for (Shape shape : {LINE, PITCHED, VOLUME})
                    read_texture(shape, formats[0], addressing, normalised, filter);
        for (Shape shape : {LINES, PLANES, CUBE, CUBES, LEVEL, GRADIENT, GATHER})
            read_texture(shape, formats[0], cudaAddressModeClamp, true, filter);
    }
    for (Shape shape : {LINE, PLANE, VOLUME, PLANES})
        read_and_write_surface(shape);
}
