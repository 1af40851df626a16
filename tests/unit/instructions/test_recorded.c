// Runs every form in forms.txt on every path that this CPU has. Exact forms must give the H100's
// bits. Approximate ones must be within their stated error of the H100, and alike on all paths.
#include "testing.h"

#include "exec/exec.h"
#include "exec/semantics/formats.h"
#include "forms.h"
#include "support/file.h"
#include "support/map.h"
#include "support/text.h"

#include <math.h>

static const char recording_path[] = "tests/unit/instructions/h100_forms.txt";

static Buffer *upload(Memory *memory, const void *bytes, size_t size)
{
    Buffer *buffer = memory_allocate(memory, size + 1, BUFFER_DEVICE);
    memcpy(buffer->bytes, bytes, size);
    return buffer;
}

// Gives a copy of the form that holds its results.
static bool run_form(Arena *arena, Form form, ExecPath path, Form *done, Error *error)
{
    PtxModule *ptx = ptx_module_create(arena);
    if (!ptx_module_add(ptx, form.ptx, strlen(form.ptx), error))
        return false;
    const PtxListing *listing = ptx_listing(ptx, ptx_function(ptx, NULL, "form"), error);
    if (!listing)
        return false;
    Memory *memory = memory_create();
    ExecModule *module = exec_module_load(ptx, memory);
    Buffer *results = upload(memory, form.results, form.results_size);
    uint64_t parameters[] = {upload(memory, form.operands, form.operands_size)->address,
                             results->address};
    ExecLaunch launch = {{form.blocks, 1, 1}, {WARP_SIZE, 1, 1}, .parameters = parameters};
    ExecKernel *kernel = exec_kernel_decode(module, listing, path, error);
    ExecResult result;
    bool ran = kernel && exec_launch(kernel, &launch, &result, error);
    *done = form;
    done->results = arena_copy(arena, results->bytes, form.results_size);
    exec_module_unload(module);
    memory_destroy(memory);
    return ran;
}

static bool is_close(const Form *form, const FloatFormat *format, uint64_t ours, uint64_t theirs)
{
    if (format_is_nan(format, ours) || format_is_nan(format, theirs))
        return format_is_nan(format, ours) && format_is_nan(format, theirs);
    return (double)(MAX(ours, theirs) - MIN(ours, theirs)) <= form->units ||
           (form->absolute > 0 &&
            fabs(format_decode(format, ours) - format_decode(format, theirs)) <= form->absolute);
}

static bool check_approximate(const Form *form, const char *recorded, Error *error)
{
    const OperandClass *class = form->result_class;
    const FloatFormat *format = format_of(class->part_bits == 64      ? PTX_F64
                                          : class->part_bits == 32    ? PTX_F32
                                          : class->exponent_bits == 5 ? PTX_F16
                                                                      : PTX_BF16);
    size_t size = class->part_bits / 8;
    assert_int_equal(strlen(recorded), 2 * form->results_size);
    for (size_t at = 0; at < form->results_size; at += size) {
        uint64_t ours = 0, theirs = 0;
        memcpy(&ours, form->results + at, size);
        for (size_t i = 0; i < size; i++) {
            char digits[] = {recorded[2 * (at + i)], recorded[2 * (at + i) + 1], '\0'};
            theirs |= strtoull(digits, NULL, 16) << (8 * i);
        }
        if (!is_close(form, format, ours, theirs))
            return error_set(error, "result %zu is %a, and %a on the H100", at / size,
                             format_decode(format, ours), format_decode(format, theirs));
    }
    return true;
}

static bool check_form(Arena *arena, const char *text, const char *recorded, Error *error)
{
    Form form, plain, vector;
    if (!recorded)
        return error_set(error, "it has no recording: run recorder/record.sh on a GPU");
    if (!form_build(arena, text, &form, error) ||
        !run_form(arena, form, EXEC_PATH_PLAIN, &plain, error))
        return false;
    if (form.approximate && !check_approximate(&plain, recorded, error))
        return false;
    if (!form.approximate && !text_equal(form_summary(arena, &plain), recorded))
        return error_set(error, "its results differ from the H100's");
    for (ExecPath path = EXEC_PATH_PORTABLE; path <= EXEC_PATH_AVX512; path++) {
        if (!exec_path_available(path))
            continue;
        if (!run_form(arena, form, path, &vector, error))
            return false;
        if (memcmp(plain.results, vector.results, form.results_size) != 0)
            return error_set(error, "path %d differs from the plain one", path);
    }
    return true;
}

static Map read_recording(Arena *arena)
{
    Error error;
    Map summaries = {0};
    const char *text = file_read_text(arena, recording_path, 1 << 24, &error);
    assert_non_null(text);
    Strings lines = text_split(arena, text, '\n');
    ARRAY_EACH (line, &lines) {
        Strings fields = text_split(arena, *line, '\t');
        if (fields.count == 2)
            map_put(arena, &summaries, fields.items[0], (void *)fields.items[1]);
    }
    return summaries;
}

TEST(every_form_matches_the_hardware)
{
    Arena arena = {0};
    Error error;
    Strings texts = {0};
    Map summaries = read_recording(&arena);
    assert_true(forms_read(&arena, FORMS_PATH, &texts, &error));
    assert_int_equal(texts.count, summaries.count);
    size_t failures = 0;
    ARRAY_EACH (text, &texts) {
        Arena scratch = {0};
        if (!check_form(&scratch, *text, map_get(&summaries, *text), &error)) {
            print_error("%s: %s\n", *text, error.message);
            failures++;
        }
        arena_free(&scratch);
    }
    arena_free(&arena);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_matches_the_hardware)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
