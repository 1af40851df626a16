// Runs a share of the forms on a real GPU and prints their lines of a recording. record.sh drives
// it. Given a folder, it also leaves each form's whole results there, named by the form's digest,
// for when a digest differs and one wants to see why.
#include "../forms.h"
#include "support/dim3.h"
#include "support/file.h"
#include "support/text.h"

#include <cuda.h>
#include <stdio.h>

static CUresult run_form(Form *form, CUdeviceptr operands, CUdeviceptr results)
{
    CUmodule module;
    CUfunction kernel;
    void *arguments[] = {&operands, &results};
    CUresult status = cuModuleLoadData(&module, form->ptx);
    if (!status)
        status = cuModuleGetFunction(&kernel, module, "form");
    if (!status)
        status = cuMemcpyHtoD(operands, form->operands, form->operands_size);
    if (!status)
        status = cuMemcpyHtoD(results, form->results, form->results_size);
    if (!status)
        status = cuLaunchKernel(kernel, form->blocks, 1, 1, WARP_SIZE, 1, 1, 0, 0, arguments, 0);
    if (!status)
        status = cuMemcpyDtoH(form->results, results, form->results_size);
    return status;
}

static bool record(Arena *arena, unsigned share, unsigned shares, const char *folder, Error *error)
{
    enum { BUFFER_SIZE = 1 << 20 };
    CUcontext context;
    CUdeviceptr buffers;
    Strings texts = {0};
    bool complete = true;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&buffers, 2 * BUFFER_SIZE))
        return error_set(error, "no GPU");
    if (!forms_read(arena, FORMS_PATH, &texts, error))
        return false;
    for (size_t i = share; i < texts.count; i += shares) {
        Form form;
        if (!form_build(arena, texts.items[i], &form, error))
            return false;
        CUresult status = run_form(&form, buffers, buffers + BUFFER_SIZE);
        if (status) {
            complete = error_set(error, "some forms failed");
            fprintf(stderr, "CUDA error %d in `%s`\n", status, form.text);
            continue;
        }
        const char *summary = form_summary(arena, &form);
        printf("%s\t%s\n", form.text, summary);
        if (folder && !form.approximate &&
            !file_write(path_join(arena, folder, summary), form.results, form.results_size, error))
            return false;
    }
    return complete;
}

int main(int count, char **arguments)
{
    Arena arena = {0};
    Error error = {EXIT_CANNOT, "usage: record SHARE SHARES [FOLDER]"};
    bool done = count >= 3 && record(&arena, strtoul(arguments[1], NULL, 10),
                                     strtoul(arguments[2], NULL, 10), arguments[3], &error);
    if (!done)
        fprintf(stderr, "record: %s\n", error.message);
    arena_free(&arena);
    return done ? EXIT_DONE : (int)error.code;
}
