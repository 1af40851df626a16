#include "binary/cubin.h"
#include "binary/line_table.h"
#include "binary/sass.h"
#include "process/child.h"
#include "process/lookup.h"
#include "sample.h"
#include "support/temporary.h"
#include "support/text.h"
#include "testing.h"

#include <stdio.h>

static const unsigned architectures[] = {75, 80, 86, 89, 90, 100, 120};

static bool read_sample(Arena *arena, unsigned architecture, Bytes *bytes, Cubin *cubin)
{
    Error error;
    *bytes = sample_cubin(arena, architecture);
    if (bytes->size)
        assert_true(cubin_read(arena, *bytes, cubin, &error));
    return bytes->size;
}

TEST(resources_are_the_same_on_every_architecture)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        Arena arena = {0};
        Bytes bytes;
        Cubin cubin;
        if (read_sample(&arena, architectures[i], &bytes, &cubin)) {
            assert_int_equal(cubin.architecture, architectures[i]);
            assert_true(cubin.has_lines && !cubin.is_debug);
            const CubinFunction *kernel = cubin_function(&cubin, "reverse");
            assert_true(kernel->is_kernel);
            assert_int_equal(kernel->resources.shared_bytes, 1024);
            assert_int_equal(kernel->resources.max_threads, 256);
            assert_int_equal(kernel->resources.register_cap, 64);
            assert_int_equal(kernel->resources.barriers, 1);
            assert_in_range(kernel->resources.registers, 12, 64);
            assert_int_equal(cubin_function(&cubin, "nothing")->resources.shared_bytes, 0);
            assert_null(cubin_function(&cubin, "absent"));
            const char *file;
            uint32_t line;
            assert_true(cubin_source_line(&arena, &cubin, kernel, &file, &line));
            assert_string_equal(file, "/project/sample.cu");
            assert_int_equal(line, 7);
            assert_contains(cubin_ptx(&arena, &cubin), "\nAGAIN:\n");
        }
        arena_free(&arena);
    }
}

static uint32_t line_at(const LineRows *rows, uint64_t offset)
{
    uint32_t line = 0;
    ARRAY_EACH (row, rows)
        line = row->offset <= offset ? row->line : line;
    return line;
}

// `text` is one instruction as nvdisasm prints it, and `listing` all that it printed.
static void compare(const SassInstruction *ours, uint64_t offset, const char *text,
                    const char *listing)
{
    text += strspn(text, " ");
    if (*text == '@')
        assert_true(ours->is_guarded);
    text += *text == '@' ? strcspn(text, " ") + 1 : 0;
    size_t size = text_starts_with(text, "REDG") ? 3 : strcspn(text, ". ;"); // renamed on sm_90
    const char *name = ours->opcode->name;
    if (!name || strlen(name) != size || strncmp(name, text, size) != 0)
        fail_msg("%s was decoded as %s", text, name ? name : "unknown");
    SassRole role = ours->opcode->role;
    if ((role == SASS_LOAD || role == SASS_STORE) && ours->opcode->pipe != PIPE_CONSTANT) {
        const char *wide = strstr(text, ".64 "), *widest = strstr(text, ".128");
        assert_int_equal(ours->bytes, widest ? 16 : wide ? 8 : 4);
    }
    const char *label = strstr(text, "`(");
    if (label && (role == SASS_BRANCH || role == SASS_CALL)) {
        char definition[256];
        snprintf(definition, sizeof definition, "\n%.*s:\n", (int)strcspn(label + 2, ")"),
                 label + 2);
        const char *target = strstr(strstr(listing, definition), "/*");
        assert_int_equal(offset + (ours->distance + 1) * SASS_BYTES,
                         strtoull(target + 2, NULL, 16));
    }
}

static size_t compare_listing(Arena *arena, const Cubin *cubin, const char *listing)
{
    const CubinFunction *kernel = cubin_function(cubin, "reverse");
    LineRows rows = line_table_rows(arena, &cubin->elf, LINE_TABLE_PTX, kernel->section);
    Strings lines = text_split(arena, strstr(listing, "\n.text.reverse:"), '\n');
    size_t compared = 0;
    unsigned long line = 0;
    ARRAY_EACH (text, &lines) {
        const char *start = strstr(*text, "/*"), *number = strstr(*text, ", line ");
        if (strstr(*text, ".section"))
            break;
        line = number ? strtoul(number + strlen(", line "), NULL, 10) : line;
        if (!start)
            continue;
        uint64_t offset = strtoull(start + 2, NULL, 16);
        SassInstruction ours = sass_decode(kernel->code.data + offset, cubin->architecture);
        compare(&ours, offset, strstr(start, "*/") + 2, listing);
        assert_int_equal(line_at(&rows, offset), line);
        compared++;
    }
    return compared;
}

TEST(decoding_agrees_with_nvdisasm)
{
    Arena arena = {0};
    Error error;
    if (!lookup_program(&arena, "nvdisasm")) {
        arena_free(&arena);
        skip();
    }
    const char *folder = folder_make_temporary(&arena, &error);
    const char *arguments[] = {"nvdisasm", "-c", "-gp", path_join(&arena, folder, "sample.cubin")};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        Bytes bytes;
        Cubin cubin;
        ProcessResult result;
        if (!read_sample(&arena, architectures[i], &bytes, &cubin))
            continue;
        assert_true(file_write(arguments[3], bytes.data, bytes.size, &error));
        assert_true(process_run(&arena, &(ProcessRequest){{arguments, 4}}, &result, &error));
        assert_true(compare_listing(&arena, &cubin, result.output) > 100);
    }
    folder_remove(folder);
    arena_free(&arena);
}

TEST(other_files_are_refused_by_name)
{
    Arena arena = {0};
    Cubin cubin;
    Error error;
    Bytes program, whole = sample_cubin(&arena, 90);
    assert_false(cubin_read(&arena, (Bytes){"text", 4}, &cubin, &error));
    assert_contains(error.message, "not an ELF file");
    assert_false(cubin_read(&arena, (Bytes){whole.data, whole.size / 2}, &cubin, &error));
    assert_contains(error.message, "cut short");
    assert_true(file_read(&arena, "/proc/self/exe", 1 << 30, &program, &error));
    assert_false(cubin_read(&arena, program, &cubin, &error));
    assert_contains(error.message, "another kind of processor");
    arena_free(&arena);
}

TEST(damage_never_leads_outside_the_file)
{
    Arena arena = {0};
    Bytes whole = sample_cubin(&arena, 90);
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        Arena scratch = {0};
        Bytes bytes = sample_damaged(&scratch, whole, &seed);
        Cubin cubin;
        Error error;
        if (cubin_read(&scratch, bytes, &cubin, &error))
            ARRAY_EACH (function, &cubin.functions) {
                Bytes code = function->code;
                assert_true(!code.size || code.data + code.size <= bytes.data + bytes.size);
                assert_true(line_table_rows(&scratch, &cubin.elf, LINE_TABLE_PTX, function->section)
                                .count <= bytes.size);
            }
        arena_free(&scratch);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resources_are_the_same_on_every_architecture),
        cmocka_unit_test(decoding_agrees_with_nvdisasm),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(damage_never_leads_outside_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
