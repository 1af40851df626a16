#include "device/device_file.h"
#include "machine/variant.h"
#include "support/text.h"
#include "testing.h"

#include <stdlib.h>

enum { WARPS = 2, THREADS = WARPS * WARP_SIZE };

typedef struct Run {
    Arena arena;
    Device device;
    DeviceCode code;
    const PtxListing *listing;
    const MachineKernel *kernel;
    ExecCount *executed;
    MachineCounts counts;
} Run;

// Runs one block of a kernel that takes a zeroed buffer and a count.
static void run_kernel(Run *run, const char *name, unsigned architecture, uint32_t count)
{
    Error error;
    if (!run->code.ptx)
        run->code.ptx =
            file_read_text(&run->arena, "tests/unit/machine/machine.ptx", 1 << 20, &error);
    PtxModule *ptx = ptx_module_create(&run->arena);
    assert_true(ptx_module_add(ptx, run->code.ptx, strlen(run->code.ptx), &error));
    run->listing = ptx_listing(ptx, ptx_function(ptx, NULL, name), &error);
    Memory *memory = memory_create();
    ExecModule *module = exec_module_load(ptx, memory);
    uint64_t parameters[] = {memory_allocate(memory, 1 << 16, BUFFER_DEVICE)->address, count};
    ExecLaunch launch = {{1, 1, 1}, {THREADS, 1, 1}, .parameters = parameters};
    ExecResult result;
    assert_true(exec_launch(exec_kernel_decode(module, run->listing, EXEC_PATH_BEST, &error),
                            &launch, &result, &error));
    run->executed = arena_copy(&run->arena, result.counts,
                               run->listing->instructions.count * sizeof(ExecCount));
    exec_module_unload(module);
    memory_destroy(memory);
    run->device = *device_load(&run->arena, DEVICE_REFERENCE, &error);
    run->device.architecture = architecture;
    run->kernel =
        machine_kernel(machine_module(&run->arena, &run->code, &run->device), run->listing);
    machine_count(run->kernel, run->executed, &run->counts);
}

// The instruction whose line has this comment.
static uint32_t marked(Run *run, const char *comment)
{
    Strings lines = text_split(&run->arena, run->code.ptx, '\n');
    uint32_t index = 0;
    while (!text_ends_with(lines.items[run->listing->instructions.items[index]->ptx_line - 1],
                           comment))
        assert_true(++index < run->listing->instructions.count);
    return index;
}

static const MachineAccess *access_at(Run *run, const char *comment)
{
    return &run->kernel->accesses[marked(run, comment)];
}

static MachineCounts counts_under(Run *run, MachineChange change)
{
    const MachineKernel *variant = machine_variant(run->kernel, run->executed, change);
    assert_non_null(variant);
    MachineCounts counts;
    machine_count(variant, run->executed, &counts);
    return counts;
}

TEST(accesses_become_what_ptxas_made_of_them)
{
    Run run = {0};
    run_kernel(&run, "accesses", 90, 0);
    assert_int_equal(run.kernel->fidelity, MACHINE_MAPPED);
    assert_int_equal(run.kernel->resources.shared_bytes, 1024);
    assert_true(access_at(&run, "kept")->as_written);
    assert_int_equal(access_at(&run, "dead")->piece_count, 0);
    assert_int_equal(access_at(&run, "split")->piece_count, 2);
    assert_int_equal(access_at(&run, "split")->pieces[0].bytes, 4);
    assert_int_equal(access_at(&run, "widened")->pieces[0].bytes, 8);
    assert_int_equal(access_at(&run, "merged")->piece_count, 0);
    assert_int_equal(access_at(&run, "loop")->shared_atomic, SHARED_SWAP_LOOP);
    assert_int_equal(access_at(&run, "increment")->shared_atomic, SHARED_INCREMENT);
    assert_true(access_at(&run, "aggregated")->aggregated);
    arena_free(&run.arena);
}

// However ptxas unrolls the loop, and whatever is left over, each trip is counted once.
TEST(unrolled_loops_keep_their_totals)
{
    static const unsigned architectures[] = {75, 86, 90};
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        for (uint32_t trips = 1; trips < 60; trips = trips * 2 + 1) {
            Run run = {0};
            run_kernel(&run, "loop", architectures[i], 4 * trips);
            assert_float_equal(run.counts.fp64_threads, trips * THREADS, 0.01);
            assert_float_equal(run.counts.flops64, 2 * trips * THREADS, 0.01);
            assert_true(access_at(&run, "repeated")->as_written);
            assert_int_equal(access_at(&run, "hoisted")->piece_count, 0);
            size_t count = run.listing->instructions.count;
            MachineCounts *each = ARENA_ARRAY(&run.arena, MachineCounts, count);
            machine_count_each(run.kernel, run.executed, each);
            double sum = 0;
            for (size_t index = 0; index < count; index++)
                sum += each[index].warp_instructions;
            assert_float_equal(sum, run.counts.warp_instructions, 0.01);
            assert_float_equal(each[marked(&run, "summed")].fp64_threads, trips * THREADS, 0.01);
            assert_float_equal(each[marked(&run, "repeated")].global_load_bytes,
                               8 * trips * THREADS, 0.01);
            arena_free(&run.arena);
        }
}

TEST(variants_show_what_a_repair_would_save)
{
    Run run = {0};
    run_kernel(&run, "chain", 90, 8);
    double instructions = run.counts.warp_instructions;
    assert_float_equal(run.counts.waits[PIPE_GLOBAL], 2 * WARPS, 0.3 * WARPS);
    MachineCounts restricted = counts_under(&run, (MachineChange){CHANGE_NO_ALIASING, .value = 1});
    assert_float_equal(restricted.waits[PIPE_GLOBAL], WARPS, 0.3 * WARPS);
    MachineCounts folded = counts_under(&run, (MachineChange){CHANGE_CONSTANT, 1, 8});
    assert_true(folded.warp_instructions < instructions - 10 * WARPS);
    assert_true(folded.warps[PIPE_SPECIAL] == 0 && run.counts.warps[PIPE_SPECIAL] == WARPS);
    MachineCounts quiet = counts_under(&run, (MachineChange){CHANGE_NO_DEBUG_CALLS});
    assert_true(quiet.warp_instructions < instructions);
    assert_null(machine_variant(run.kernel, run.executed, (MachineChange){CHANGE_NO_REGISTER_CAP}));
    arena_free(&run.arena);
}

TEST(spills_are_counted_and_go_with_the_cap)
{
    enum { VALUES = 48 };
    Run run = {0};
    Text ptx = {&run.arena};
    text_add(&ptx, ".version 8.0\n.target sm_75\n.address_size 64\n"
                   ".entry crowded(.param .u64 data, .param .u32 count)\n.maxnreg 32\n{\n"
                   ".reg .b32 %r<64>;\n.reg .b64 %rd;\nld.param.u64 %rd, [data];\n"
                   "mov.u32 %r63, %tid.x;\nmad.wide.u32 %rd, %r63, 4, %rd;\n");
    for (int i = 0; i < VALUES; i++)
        text_addf(&ptx, "ld.volatile.global.u32 %%r%d, [%%rd+%d];\n", i, 256 * i);
    for (int i = 0; i < VALUES; i++)
        text_addf(&ptx, "st.volatile.global.u32 [%%rd+%d], %%r%d;\n", 256 * i, i);
    text_add(&ptx, "ret;\n}\n");
    run.code.ptx = text_string(&ptx);
    run_kernel(&run, "crowded", 90, 0);
    assert_int_equal(run.kernel->resources.registers, 32);
    assert_true(run.counts.spill_loads >= (VALUES - 32) * WARPS / 2.0);
    assert_true(run.counts.spill_load_sectors >= 4 * run.counts.spill_loads - 0.01);
    assert_true(
        counts_under(&run, (MachineChange){CHANGE_NO_REGISTER_CAP, 0, THREADS}).spill_loads == 0);
    assert_true(counts_under(&run, (MachineChange){CHANGE_REGISTER_CAP, 0, 24}).spill_load_sectors >
                run.counts.spill_load_sectors);
    arena_free(&run.arena);
}

TEST(without_ptxas_counts_are_of_ptx_and_say_so)
{
    Run run = {0};
    setenv("WARPLINT_PTXAS", "absent", 1);
    run_kernel(&run, "loop", 90, 40);
    unsetenv("WARPLINT_PTXAS");
    assert_int_equal(run.kernel->fidelity, MACHINE_UNKNOWN);
    assert_contains(run.kernel->caveat, "not of machine code");
    assert_float_equal(run.counts.fp64_threads, 10 * THREADS, 0.01);
    assert_null(machine_variant(run.kernel, run.executed, (MachineChange){CHANGE_CONSTANT, 1, 40}));
    arena_free(&run.arena);
}

int main(void)
{
    setenv("WARPLINT_CACHE", "off", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_become_what_ptxas_made_of_them),
        cmocka_unit_test(unrolled_loops_keep_their_totals),
        cmocka_unit_test(variants_show_what_a_repair_would_save),
        cmocka_unit_test(spills_are_counted_and_go_with_the_cap),
        cmocka_unit_test(without_ptxas_counts_are_of_ptx_and_say_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
