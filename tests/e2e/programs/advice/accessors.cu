// Each kernel walks an array by columns, through another kind of accessor. The comment on a line
// has the expression that a finding must underline, and the array's name.
#include <cstdio>

const int N = 512;

template <class T> struct Grid {
    T *data;
    int width;
    __device__ T &operator()(int i, int j) const { return data[i * width + j]; }
};

struct Matrix {
    const float *cells;
    int columns;
    __device__ float at(int row, int column) const
    {
        int index = row * columns + column;
        return cells[index]; // the accessor
    }
    __device__ float operator[](int index) const { return cells[index]; }
};

struct Fields {
    float *pressure, *density, *energy;
};

struct Domain {
    float *m_x, *m_y;
    __device__ float &x(int node) { return m_x[node]; }
    __device__ float &y(int node) { return m_y[node]; }
};

#define CELL(array, i, j) array[(i) * N + (j)]
#define ROW (blockIdx.x * blockDim.x + threadIdx.x)
#define COLUMN blockIdx.y
#define ALONG (COLUMN * N + ROW)
#define ACROSS (ROW * N + COLUMN)

__device__ float fetch(const float *from, int i, int j) { return __ldg(&from[i * N + j]); }
__device__ void put(float *to, int i, int j, float value) { to[i * N + j] = value; }

__global__ void by_call(Grid<float> next, Grid<float> heat)
{
    next(COLUMN, ROW) = heat(ROW, COLUMN); // heat(ROW, COLUMN) of heat
}

template <class T> __global__ void in_template(Grid<T> next, Grid<T> heat)
{
    next(ROW, COLUMN) = heat(COLUMN, ROW); // next(ROW, COLUMN) of next
}

__global__ void by_method(float *out, Matrix left, Matrix right)
{
    out[ALONG] = right.at(COLUMN, ROW) + left.at(ROW, COLUMN); // left.at(ROW, COLUMN) of left
}

__global__ void by_subscript(float *out, Matrix weights)
{
    out[ALONG] = weights[ACROSS]; // weights[ACROSS] of weights
}

__global__ void by_macro(float *out, const float *image)
{
    CELL(out, COLUMN, ROW) = CELL(image, ROW, COLUMN); // CELL(image, ROW, COLUMN) of image
}

__global__ void by_getter(float *out, const float *image)
{
    out[ALONG] = 2 * fetch(image, ROW, COLUMN); // fetch(image, ROW, COLUMN) of image
}

__global__ void by_setter(float *result, const float *image)
{
    put(result, ROW, COLUMN, image[ALONG]); // put(result, ROW, COLUMN, image[ALONG]) of result
}

__global__ void in_struct(Fields f)
{
    f.pressure[ALONG] = f.energy[ACROSS] * f.density[ALONG]; // f.energy[ACROSS] of f.energy
}

__global__ void by_field_method(Domain mesh)
{
    mesh.x(ALONG) = mesh.y(ACROSS); // mesh.y(ACROSS) of mesh.y
}

__global__ void among_others(float *out, const float *a, const float *b, const float *c)
{
    out[ALONG] = c[ALONG] + a[ALONG] * b[ACROSS]; // b[ACROSS] of b
}

__global__ void by_local_lambda(float *out, const float *image)
{
    auto pixel = [&](int i, int j) { return image[i * N + j]; };
    out[ALONG] = pixel(ROW, COLUMN); // pixel(ROW, COLUMN) of image
}

template <class Body> __global__ void for_all(Body body) { body(ROW, COLUMN); }

struct Clear {
    float *cells;
    __device__ void operator()(int i, int j) const
    {
        cells[i * N + j] = 0; // cells[i * N + j] of cells
    }
};

const dim3 grid(N / 128, N), block(128);

void ideal_gas(Grid<float> pressure, Grid<float> density, Grid<float> energy)
{
    for_all<<<grid, block>>>([=] __device__(int i, int j) {
        float volume = 1 + energy(j, i);
        pressure(j, i) = density(i, j) * energy(j, i + 1) * volume; // density(i, j) of density
    });
}

void reset(float *flux)
{
    for_all<<<grid, block>>>([=] __device__(int i, int j) {
        flux[i * N + j] = 0; // flux[i * N + j] of flux
    });
}

__global__ void in_shared(float *out)
{
    __shared__ float größe[32][32];
    for (int k = 0; k < 32; k++)
        größe[threadIdx.x % 32][k] = out[k] + threadIdx.x; // größe[threadIdx.x % 32][k] of größe
    __syncthreads();
    out[ALONG] = größe[COLUMN % 32][threadIdx.x % 32];
}

int main()
{
    float *a, *b, *c;
    for (float **array : {&a, &b, &c}) {
        cudaMalloc(array, (N * N + 1) * sizeof(float));
        cudaMemset(*array, 0, (N * N + 1) * sizeof(float));
    }
    by_call<<<grid, block>>>({a, N}, {b, N});
    in_template<float><<<grid, block>>>({a, N}, {b, N});
    by_method<<<grid, block>>>(a, {b, N}, {c, N});
    by_subscript<<<grid, block>>>(a, {b, N});
    by_macro<<<grid, block>>>(a, b);
    by_getter<<<grid, block>>>(a, b);
    by_setter<<<grid, block>>>(a, b);
    in_struct<<<grid, block>>>({a, b, c});
    by_field_method<<<grid, block>>>({a, b});
    among_others<<<grid, block>>>(a, b, c, b);
    by_local_lambda<<<grid, block>>>(a, b);
    for_all<<<grid, block>>>(Clear{a});
    ideal_gas({a, N}, {b, N}, {c, N});
    reset(a);
    in_shared<<<dim3(N / 128, 64), block>>>(a);
    return cudaDeviceSynchronize();
}
