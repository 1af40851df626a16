#include "exec/rig.h"

#include "exec/code.h"
#include "support/text.h"

#include <dlfcn.h>

enum { OWN_INSTRUCTIONS = 7 };

Rig *rig_open(const char *declarations, const char *body)
{
    Arena arena = {0};
    Rig *rig = ARENA_NEW(&arena, Rig);
    rig->arena = arena;
    const char *text = arena_format(
        &rig->arena,
        ".version 8.0\n.target sm_90\n.address_size 64\n%s\n.entry k(.param .u64 buffer) {\n"
        ".reg .pred %%p<16>; .reg .b16 %%h<16>; .reg .b32 %%r<16>, %%id, %%t<4>;\n"
        ".reg .f32 %%f<16>; .reg .b64 %%rd<16>, %%base, %%own; .reg .f64 %%fd<16>;\n"
        "ld.param.u64 %%base, [buffer];\n"
        "mov.u32 %%t0, %%ctaid.x; mov.u32 %%t1, %%ntid.x; mov.u32 %%t2, %%tid.x; mov.u32 %%t3, "
        "%%tid.x;\n"
        "mad.lo.u32 %%id, %%t0, %%t1, %%t2; mad.wide.u32 %%own, %%id, 4, %%base;\n%s\n}\n",
        declarations, body);
    PtxModule *ptx = ptx_module_create(&rig->arena);
    if (!ptx_module_add(ptx, text, strlen(text), &rig->error) ||
        !(rig->listing = ptx_listing(ptx, ptx_function(ptx, NULL, "k"), &rig->error)))
        fail_msg("%s", rig->error.message);
    rig->memory = memory_create();
    rig->module = exec_module_load(ptx, rig->memory);
    rig->buffer = memory_allocate(rig->memory, RIG_WORDS * sizeof(uint32_t), BUFFER_DEVICE);
    rig->buffer->name = "words";
    rig->words = (uint32_t *)rig->buffer->bytes;
    rig->launch.parameters = &rig->buffer->address;
    return rig;
}

bool rig_run(Rig *rig, ExecPath path, unsigned blocks, unsigned threads)
{
    ExecKernel *kernel = exec_kernel_decode(rig->module, rig->listing, path, &rig->error);
    if (!kernel)
        fail_msg("%s", rig->error.message);
    rig->kernel = kernel;
    rig->launch.grid = (Dim3){blocks, 1, 1};
    rig->launch.block = (Dim3){threads, 1, 1};
    return exec_launch(kernel, &rig->launch, &rig->result, &rig->error);
}

const ExecCount *rig_count(const Rig *rig, const char *mnemonic)
{
    size_t index = OWN_INSTRUCTIONS;
    while (strcmp(rig->listing->instructions.items[index]->mnemonic, mnemonic) != 0)
        assert_true(++index < rig->listing->instructions.count);
    return &rig->result.counts[index];
}

void rig_compile_always(bool always)
{
    setenv("WARPLINT_COMPILE", always ? "always" : "", 1);
    setenv("WARPLINT_CACHE", "off", 1);
}

size_t rig_compiled_count(const Rig *rig)
{
    size_t count = 0;
    ARRAY_EACH (op, &rig->kernel->code) {
        Dl_info found;
        count += dladdr((void *)op->run, &found) && found.dli_sname &&
                 text_starts_with(found.dli_sname, "formula_");
    }
    return count;
}

void rig_close(Rig *rig)
{
    memory_destroy(rig->memory);
    arena_free(&rig->arena);
}
