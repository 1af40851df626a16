// The benchmark's backend for Oclgrind and PoCL. It reads kernels.h from the working folder.
#define CL_TARGET_OPENCL_VERSION 120
#include "bench.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffers[3];

static void check(cl_int status, const char *step)
{
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "OpenCL failed to %s: error %d\n", step, status);
    exit(1);
}

void backend_open(const Job *job)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "make a queue");

    const char *source = "#include \"kernels.h\"\n";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 1, &device, "-I .", NULL, NULL), "build kernels.h");
    char name[64];
    snprintf(name, sizeof name, "%s_kernel", job->name);
    kernel = clCreateKernel(program, name, &status);
    check(status, "find the kernel");

    void *contents[] = {job->in, job->keys, job->out};
    size_t sizes[] = {job->in_bytes, job->key_bytes, job->out_bytes};
    for (cl_uint i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[i], contents[i], &status);
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "pass a buffer");
    }
    check(clSetKernelArg(kernel, 3, sizeof job->n, &job->n), "pass the size");
}

void backend_clear(const Job *job)
{
    memset(job->out, 0, job->out_bytes);
    check(clEnqueueWriteBuffer(queue, buffers[2], CL_TRUE, 0, job->out_bytes, job->out, 0, NULL,
                               NULL),
          "clear the result");
}

void backend_run(const Job *job)
{
    size_t side = job->dimensions == 2 ? BLOCK_SIDE : BLOCK_THREADS;
    size_t global[] = {(size_t)job->n, (size_t)job->n}, local[] = {side, side};
    for (int i = 0; i < job->launches; i++)
        check(clEnqueueNDRangeKernel(queue, kernel, (cl_uint)job->dimensions, NULL, global, local,
                                     0, NULL, NULL),
              "launch");
    check(clFinish(queue), "finish");
}

void backend_read(const Job *job)
{
    check(
        clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, job->out_bytes, job->out, 0, NULL, NULL),
        "read the result");
}
