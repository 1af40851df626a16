// A column of water collapses in a square basin. Finite volumes on triangles, with Rusanov fluxes,
// Manning friction and Heun's two-stage time step, ported line by line from a CPU code.
//
//     shallow_water [STEPS [SIDE]]        the mesh has 2 * SIDE * SIDE triangles
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#define GRAVITY 9.81
#define MANNING 0.02
#define BASIN 100.0 // metres a side

typedef double real;

struct State {
    real h, hu, hv; // depth, and momentum in x and y
};

struct Triangle {
    int neighbour[3]; // -1 at a wall
    real nx[3], ny[3], length[3];
    real area;
};

// What leaves `in` through an edge with the normal (nx, ny), for each metre of it.
__device__ State edge_flux(State in, State out, real nx, real ny)
{
    real speed_in = (in.hu * nx + in.hv * ny) / in.h;
    real speed_out = (out.hu * nx + out.hv * ny) / out.h;
    real wave = fmax(fabs(speed_in) + sqrt(GRAVITY * in.h), fabs(speed_out) + sqrt(GRAVITY * out.h));
    real pressure = 0.5 * GRAVITY * (in.h * in.h + out.h * out.h);
    State flux;
    flux.h = 0.5 * (in.h * speed_in + out.h * speed_out - wave * (out.h - in.h));
    flux.hu = 0.5 * (in.hu * speed_in + out.hu * speed_out + pressure * nx - wave * (out.hu - in.hu));
    flux.hv = 0.5 * (in.hv * speed_in + out.hv * speed_out + pressure * ny - wave * (out.hv - in.hv));
    return flux;
}

__device__ State reflect(State s, real nx, real ny)
{
    real normal = s.hu * nx + s.hv * ny;
    s.hu -= 2.0 * normal * nx;
    s.hv -= 2.0 * normal * ny;
    return s;
}

__device__ State rate_of_change(const Triangle *mesh, const State *state, int i, int n)
{
    State own = state[i], rate = {0, 0, 0};
    if (own.h <= 0.0)
        printf("triangle %d of %d ran dry: %g %g %g\n", i, n, own.h, own.hu, own.hv);
    for (int k = 0; k < 3; k++) {
        int j = mesh[i].neighbour[k];
        real nx = mesh[i].nx[k], ny = mesh[i].ny[k];
        real weight = mesh[i].length[k] / mesh[i].area;
        State flux = edge_flux(own, j >= 0 ? state[j] : reflect(own, nx, ny), nx, ny);
        rate.h -= weight * flux.h;
        rate.hu -= weight * flux.hu;
        rate.hv -= weight * flux.hv;
    }
    real momentum = sqrt(own.hu * own.hu + own.hv * own.hv);
    real friction = GRAVITY * MANNING * MANNING * momentum / pow(own.h, 7.0 / 3.0);
    rate.hu -= friction * own.hu;
    rate.hv -= friction * own.hv;
    return rate;
}

__global__ void compute_rates(const Triangle *mesh, const State *state, State *rates, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        rates[i] = rate_of_change(mesh, state, i, n);
}

__global__ void predict(const State *state, const State *rates, State *guess, real dt, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        State s = state[i], r = rates[i];
        guess[i] = {s.h + dt * r.h, s.hu + dt * r.hu, s.hv + dt * r.hv};
    }
}

__global__ void correct(State *state, const State *rates, const State *guess, real dt, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        State s = state[i], g = guess[i], r = rates[i];
        s.h = 0.5 * (s.h + g.h + dt * r.h);
        s.hu = 0.5 * (s.hu + g.hu + dt * r.hu);
        s.hv = 0.5 * (s.hv + g.hv + dt * r.hv);
        state[i] = s;
    }
}

// Each square of a grid is cut in two. The numbers are shuffled, as a mesh generator leaves them.
void make_mesh(int side, std::vector<Triangle> &mesh, std::vector<State> &state)
{
    std::vector<int> number(mesh.size());
    std::iota(number.begin(), number.end(), 0);
    std::mt19937 random(1);
    for (size_t i = number.size() - 1; i > 0; i--)
        std::swap(number[i], number[random() % (i + 1)]);
    auto at = [&](int x, int y, int upper) {
        return x < 0 || y < 0 || x >= side || y >= side ? -1 : number[2 * (y * side + x) + upper];
    };
    double step = BASIN / side;
    for (int cell = 0; cell < 2 * side * side; cell++) {
        int x = cell / 2 % side, y = cell / 2 / side, upper = cell % 2, out = upper ? 1 : -1;
        real along = out, across = -out * M_SQRT1_2, edge = step, diagonal = step * M_SQRT2;
        mesh[number[cell]] = {{at(x + out, y, !upper), at(x, y + out, !upper), at(x, y, !upper)},
                              {along, 0, across},
                              {0, along, across},
                              {edge, edge, diagonal},
                              edge * edge / 2};
        double dx = (x + (1.0 + upper) / 3) * step - 0.4 * BASIN;
        double dy = (y + (1.0 + upper) / 3) * step - 0.5 * BASIN;
        state[number[cell]] = {real(1.5 + 0.5 * tanh(20.0 - hypot(dx, dy))), 0, 0};
    }
}

template <class T> T *upload(const std::vector<T> &host)
{
    T *device;
    cudaMalloc(&device, host.size() * sizeof(T));
    cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 1000, side = argc > 2 ? atoi(argv[2]) : 708;
    int n = 2 * side * side, threads = 256, blocks = (n + threads - 1) / threads;
    real dt = 0.02 * BASIN / side;
    std::vector<Triangle> mesh(n);
    std::vector<State> state(n);
    make_mesh(side, mesh, state);

    Triangle *d_mesh = upload(mesh);
    State *d_state = upload(state), *d_guess, *d_rates;
    cudaMalloc(&d_guess, n * sizeof(State));
    cudaMalloc(&d_rates, n * sizeof(State));

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    for (int step = 0; step < steps; step++) {
        compute_rates<<<blocks, threads>>>(d_mesh, d_state, d_rates, n);
        predict<<<blocks, threads>>>(d_state, d_rates, d_guess, dt, n);
        compute_rates<<<blocks, threads>>>(d_mesh, d_guess, d_rates, n);
        correct<<<blocks, threads>>>(d_state, d_rates, d_guess, dt, n);
    }
    cudaEventRecord(stop);

    cudaError_t status = cudaMemcpy(state.data(), d_state, n * sizeof(State), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    double volume = 0, energy = 0;
    for (int i = 0; i < n; i++) {
        State s = state[i];
        volume += (double)mesh[i].area * s.h;
        energy += 0.5 * mesh[i].area * (s.hu * s.hu + s.hv * s.hv) / s.h;
    }
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("volume %.6e\nkinetic energy %.6e\n", volume, energy);
    printf("time %.1f us a step\n", 1000 * milliseconds / steps);
}
