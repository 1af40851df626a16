#include "testing.h"

#include "binary/packed.h"
#include "support/dim3.h"
#include "support/json.h"

#include <float.h>
#include <math.h>

typedef enum Colour { COLOUR_RED, COLOUR_GREEN, COLOUR_COUNT } Colour;
static const char *const colour_names[COLOUR_COUNT] = {"red", "green"};

typedef struct Sample {
    const char *name;
    bool flag;
    int16_t small;
    uint64_t large;
    double real;
    Colour colour;
    Dim3 *shape;
    ARRAY(Dim3) shapes;
    Strings words;
    uint8_t bytes[3];
    double by_colour[COLOUR_COUNT];
} Sample;

static const JsonField sample_fields[] = {
    JSON_VERSION("schema", 1),
    JSON_FIELD(Sample, name, .required = true),
    JSON_FIELD(Sample, flag),
    JSON_FIELD(Sample, small),
    JSON_FIELD(Sample, large),
    JSON_FIELD(Sample, real),
    JSON_FIELD(Sample, colour, JSON_NAMES(colour_names)),
    JSON_POINTER(Sample, shape, .fields = json_dim3_fields),
    JSON_LIST(Sample, shapes, .fields = json_dim3_fields),
    JSON_LIST(Sample, words, .sparse = true),
    JSON_FIXED(Sample, bytes),
    JSON_FIXED(Sample, by_colour, JSON_KEYS(colour_names), .sparse = true),
    {0}};

static bool load(Arena *arena, const char *text, Sample *sample, Error *error)
{
    json_t *json = json_parse(text, strlen(text), "sample", error);
    bool done = json && json_to_record(arena, json, sample_fields, sample, error);
    json_decref(json);
    return done;
}

static Bytes packed(Arena *arena, const Sample *sample)
{
    return packed_from_record(arena, sample_fields, sample);
}

// Packs and unpacks it on the way.
static Sample saved_and_loaded(Arena *arena, const Sample *sample)
{
    Text text = {arena};
    Sample unpacked = {0}, loaded = {0};
    Error error;
    assert_true(packed_to_record(arena, packed(arena, sample), sample_fields, &unpacked, &error));
    json_add_record(&text, sample_fields, &unpacked);
    if (!load(arena, text.bytes, &loaded, &error))
        fail_msg("%s", error.message);
    return loaded;
}

TEST(every_kind_of_field_comes_back)
{
    Arena arena = {0};
    Sample sample = {"caf\xe9",
                     true,
                     -7,
                     UINT64_MAX,
                     -INFINITY,
                     COLOUR_GREEN,
                     &(Dim3){1, 2, 3},
                     .bytes = {1, 2, 255},
                     .by_colour = {0, 0.1}};
    ARRAY_PUSH(&arena, &sample.shapes, (Dim3){4, 5, 6});
    ARRAY_PUSH(&arena, &sample.words, "word");
    Sample loaded = saved_and_loaded(&arena, &sample);
    assert_string_equal(loaded.name, "caf\xe9");
    assert_true(loaded.flag && loaded.small == -7 && loaded.large == UINT64_MAX);
    assert_true(loaded.real == -INFINITY && loaded.colour == COLOUR_GREEN);
    assert_true(loaded.shape && loaded.shape->z == 3);
    assert_true(loaded.shapes.count == 1 && loaded.shapes.items[0].y == 5);
    assert_true(loaded.words.count == 1 && text_equal(loaded.words.items[0], "word"));
    assert_true(loaded.bytes[2] == 255 && loaded.by_colour[COLOUR_GREEN] == 0.1);
    arena_free(&arena);
}

TEST(a_damaged_packing_is_refused_or_loads_a_sound_record)
{
    Arena arena = {0};
    Sample sample = {"name", true, .colour = COLOUR_GREEN, .shape = &(Dim3){1, 2, 3}};
    ARRAY_PUSH(&arena, &sample.shapes, (Dim3){4, 5, 6});
    ARRAY_PUSH(&arena, &sample.words, "word");
    Bytes whole = packed(&arena, &sample);
    Error error;
    for (size_t size = 0; size < whole.size; size++)
        assert_false(packed_to_record(&arena, (Bytes){whole.data, size}, sample_fields,
                                      &(Sample){0}, &error));
    assert_contains(error.message, "damaged");
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 40 * whole.size; trial++) {
        char *damaged = arena_copy(&arena, whole.data, whole.size);
        damaged[trial / 40] = (char)(test_random(&seed) >> trial % 8 * 4);
        Sample loaded = {0};
        if (packed_to_record(&arena, (Bytes){damaged, whole.size}, sample_fields, &loaded, &error))
            assert_true(loaded.name && loaded.colour < COLOUR_COUNT &&
                        loaded.shapes.count < whole.size);
    }
    arena_free(&arena);
}

TEST(any_bytes_come_back)
{
    static const char *const pieces[] = {"a",    "\"",   "\n",           "\xc3",         "\xa9",
                                         "\xff", "\xef", "\xef\x9e\x80", "\xed\xa0\x80", "\x9f"};
    Arena arena = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        Text name = {&arena};
        for (int i = 0; i < 6; i++)
            text_add(&name, pieces[test_random(&seed) % COUNT_OF(pieces)]);
        Sample loaded = saved_and_loaded(&arena, &(Sample){name.bytes});
        assert_string_equal(loaded.name, name.bytes);
    }
    arena_free(&arena);
}

TEST(any_number_comes_back_exactly)
{
    static const double edges[] = {0, -0.0, 1, -1, 0x1p63, 0x1p63 - 1024, DBL_MAX, DBL_TRUE_MIN};
    Arena arena = {0};
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 2000; trial++) {
        uint64_t bits = test_random(&seed) << 32 ^ test_random(&seed);
        Sample sample = {"n", .small = (int16_t)bits, .large = bits >> trial % 64,
                         .real = trial < COUNT_OF(edges) ? edges[trial]
                                                         : ldexp((double)bits, -(int)(trial % 80))};
        Sample loaded = saved_and_loaded(&arena, &sample);
        assert_true(loaded.small == sample.small && loaded.large == sample.large);
        assert_memory_equal(&loaded.real, &sample.real, sizeof sample.real);
    }
    arena_free(&arena);
}

TEST(faults_name_their_place)
{
#define WITH(members) "{\"schema\": 1, \"name\": \"n\", " members "}"
    static const char *const cases[][2] = {
        {"", "sample is empty"},
        {"{\n  oops", "sample:2:"},
        {"{\"a\": 1,\n}", "remove the comma"},
        {"// why\n{}", "no comments"},
        {"[]", "expected an object, found a list"},
        {"{\"schema\": 2}", "reads version 1, and the file is version 2"},
        {"{\"schema\": 1}", "\"name\" is missing"},
        {WITH("\"name\": \"m\""), "duplicate"},
        {WITH("\"small\": 40000"), "small: expected a whole number from -32768 to 32767"},
        {WITH("\"large\": -1"), "large: expected a whole number"},
        {WITH("\"colour\": \"blue\""), "colour: expected one of red, green, found \"blue\""},
        {WITH("\"shapes\": [{}, {\"y\": 1.5}]"), "shapes[1].y: expected a whole number"},
        {WITH("\"bytes\": [1, 2, 3, 4]"), "bytes: expected a list of at most 3"},
        {WITH("\"words\": [null]"), "words[0]: expected a string"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_false(load(&arena, cases[i][0], &(Sample){0}, &error));
        assert_contains(error.message, cases[i][1]);
    }
    arena_free(&arena);
}

TEST(defaults_and_unknown_keys_survive)
{
    Arena arena = {0};
    Error error;
    Sample sample = {.small = 9};
    assert_true(
        load(&arena, "\xef\xbb\xbf" WITH("\r\n\"later\": 1, \"large\": 5e7"), &sample, &error));
    assert_true(sample.small == 9 && sample.large == 50000000);

    json_t *typed = json_pack("{si}", "color", 1);
    assert_false(json_check_keys(typed, sample_fields, &error));
    assert_contains(error.message, "did you mean \"colour\"?");
    json_decref(typed);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_field_comes_back),
        cmocka_unit_test(a_damaged_packing_is_refused_or_loads_a_sound_record),
        cmocka_unit_test(any_bytes_come_back),
        cmocka_unit_test(any_number_comes_back_exactly),
        cmocka_unit_test(faults_name_their_place),
        cmocka_unit_test(defaults_and_unknown_keys_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
