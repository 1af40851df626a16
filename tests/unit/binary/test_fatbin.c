#include "binary/fatbin.h"
#include "sample.h"
#include "support/text.h"
#include "testing.h"

#include <lz4.h>
#include <zstd.h>

enum { PTX = 1, CUBIN = 2, LZ4 = 0x2000, ZSTD = 0x8000, ONLY = 0x100000 };

typedef struct Part {
    unsigned kind, architecture;
    uint64_t flags;
    const char *text, *options;
} Part;

static void put(char *at, uint64_t value, size_t size)
{
    memcpy(at, &value, size);
}

static Bytes make_fatbin(Arena *arena, const Part *parts)
{
    Text text = {arena};
    text_add_bytes(&text, (char[16]){0x50, (char)0xed, 0x55, (char)0xba, 1, 0, 16}, 16);
    for (const Part *part = parts; part->kind; part++) {
        char header[128] = {0}, payload[256] = {0};
        size_t plain = strlen(part->text), size = plain;
        if (part->flags & ZSTD)
            size = ZSTD_compress(payload, sizeof payload, part->text, plain, 1);
        else if (part->flags & LZ4)
            size = LZ4_compress_default(part->text, payload, (int)plain, sizeof payload);
        else
            memcpy(payload, part->text, plain);
        put(header, part->kind, 2);
        put(header + 4, sizeof header, 4);
        put(header + 8, round_up(size, 8), 8);
        put(header + 16, size, 4);
        put(header + 28, part->architecture, 4);
        put(header + 40, part->flags, 8);
        put(header + 56, plain, 8);
        if (part->options) {
            put(header + 20, 64, 4);
            put(header + 64, 72 | strlen(part->options) << 32, 8);
            memcpy(header + 72, part->options, strlen(part->options) + 1);
        }
        text_add_bytes(&text, header, sizeof header);
        text_add_bytes(&text, payload, round_up(size, 8));
    }
    put(text.bytes + 8, text.size - 16, 8);
    return (Bytes){text.bytes, text.size};
}

static const Part several[] = {{CUBIN, 80, 0, "cubin 80"},
                               {CUBIN, 86, LZ4, "cubin 86"},
                               {CUBIN, 90, ONLY | ZSTD, "cubin 90a"},
                               {PTX, 80, LZ4, "ptx 80"},
                               {PTX, 90, ONLY, "ptx 90a"},
                               {PTX, 100, ZSTD, "ptx 100", "-maxrregcount=40"},
                               {0}};

TEST(each_device_gets_what_its_driver_would_take)
{
    static const struct {
        unsigned device;
        const char *ptx, *cubin, *options;
    } cases[] = {{75, "ptx 80"},
                 {80, "ptx 80", "cubin 80"},
                 {89, "ptx 80", "cubin 86"},
                 {90, "ptx 90a", "cubin 90a"},
                 {120, "ptx 100", NULL, "-maxrregcount=40"}};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        DeviceCodes codes = {0};
        Error error;
        assert_true(
            fatbin_read(&arena, make_fatbin(&arena, several), cases[i].device, &codes, &error));
        assert_int_equal(codes.count, 1);
        assert_string_equal(codes.items[0].ptx, cases[i].ptx);
        assert_true(text_equal(codes.items[0].cubin.data, cases[i].cubin));
        assert_true(text_equal(codes.items[0].ptxas_options, cases[i].options));
    }
    assert_true(fatbin_has_ptx(make_fatbin(&arena, several)));
    assert_false(fatbin_has_ptx(make_fatbin(&arena, (Part[]){{CUBIN, 90, 0, "code"}, {0}})));
    arena_free(&arena);
}

TEST(a_device_link_gives_each_unit_the_linked_cubin)
{
    Arena arena = {0};
    const void *units[] = {
        make_fatbin(&arena, (Part[]){{CUBIN, 90, 0, "unlinked"}, {PTX, 90, 0, "first"}, {0}}).data,
        make_fatbin(&arena, (Part[]){{PTX, 90, 0, "second"}, {0}}).data, NULL};
    struct {
        uint32_t magic, version;
        const void *fatbin, *units;
    } wrapper = {0x466243B1, 2, make_fatbin(&arena, (Part[]){{CUBIN, 90, 0, "linked"}, {0}}).data,
                 (const void *)units};
    DeviceCodes codes = {0};
    Error error;
    assert_true(fatbin_read_image(&arena, &wrapper, 90, &codes, &error));
    assert_int_equal(codes.count, 2);
    assert_string_equal(codes.items[0].cubin.data, "linked");
    assert_string_equal(codes.items[1].ptx, "second");
    arena_free(&arena);
}

TEST(an_image_may_be_bare_ptx_or_a_cubin)
{
    Arena arena = {0};
    DeviceCodes codes = {0};
    Error error;
    Bytes cubin = sample_cubin(&arena, 90);
    assert_true(fatbin_read_image(&arena, sample_ptx(&arena), 90, &codes, &error));
    assert_true(fatbin_read_image(&arena, cubin.data, 90, &codes, &error));
    assert_int_equal(codes.items[0].ptx_architecture, 75);
    assert_int_equal(codes.items[1].cubin.size, cubin.size);
    arena_free(&arena);
}

TEST(a_small_file_cannot_claim_a_large_allocation)
{
    Arena arena = {0};
    DeviceCodes codes = {0};
    Error error;
    Bytes bytes = make_fatbin(&arena, (Part[]){{PTX, 90, ZSTD, "ptx"}, {0}});
    put((char *)bytes.data + 16 + 56, FATBIN_LIMIT, 8);
    assert_false(fatbin_read(&arena, bytes, 90, &codes, &error));
    assert_contains(error.message, "damaged");
    put((char *)bytes.data + 16 + 56, FATBIN_LIMIT + 1ULL, 8);
    assert_false(fatbin_read(&arena, bytes, 90, &codes, &error));
    assert_contains(error.message, "limit of 1");
    arena_free(&arena);
}

TEST(damage_is_read_or_refused)
{
    uint64_t seed = 2;
    unsigned refused = 0;
    for (int round = 0; round < 5000; round++) {
        Arena arena = {0};
        DeviceCodes codes = {0};
        Error error = {0};
        Bytes bytes = sample_damaged(&arena, make_fatbin(&arena, several), &seed);
        bool read = fatbin_read(&arena, bytes, 100, &codes, &error);
        assert_true(read ? codes.count == 1 : strstr(error.message, "fatbin") != NULL);
        refused += !read;
        arena_free(&arena);
    }
    assert_in_range(refused, 500, 4500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_gets_what_its_driver_would_take),
        cmocka_unit_test(a_device_link_gives_each_unit_the_linked_cubin),
        cmocka_unit_test(an_image_may_be_bare_ptx_or_a_cubin),
        cmocka_unit_test(a_small_file_cannot_claim_a_large_allocation),
        cmocka_unit_test(damage_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
