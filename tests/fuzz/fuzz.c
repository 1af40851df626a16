// libFuzzer's entry points. Changing bytes at random seldom leaves JSON valid, so an input that is
// JSON usually has one of its values changed instead.
#include "fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Error error;
    fuzz_one(&arena, (Bytes){arena_copy(&arena, data, size), size}, &error);
    arena_free(&arena);
    return 0;
}

const char *fuzz_as_file(Arena *arena, Bytes input)
{
    static int file = -1;
    if (file < 0)
        file = memfd_create("input", 0);
    if (ftruncate(file, 0) != 0 || pwrite(file, input.data, input.size, 0) != (ssize_t)input.size)
        abort();
    return arena_format(arena, "/proc/self/fd/%d", file);
}

static uint64_t pick(uint64_t *seed, uint64_t count)
{
    return bits_mix(++*seed) % count;
}

static json_t *odd_value(uint64_t *seed)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "0",
                                         "1",
                                         "-1",
                                         "2",
                                         "33",
                                         "65536",
                                         "2147483648",
                                         "4294967295",
                                         "0.5",
                                         "1e-300",
                                         "1e300",
                                         "-1e300",
                                         "9223372036854775807",
                                         "\"18446744073709551615\"",
                                         "\"nan\"",
                                         "\"inf\"",
                                         "\"\"",
                                         "\"/\"",
                                         "\"../..\"",
                                         "\"\\u001b\\n\\uf7ff</script>\"",
                                         "[]",
                                         "{}",
                                         "[{}]",
                                         "[\"\"]"};
    return json_loads(values[pick(seed, COUNT_OF(values))], JSON_DECODE_ANY, NULL);
}

// Walks down at random, then replaces, removes or repeats a member.
static void change_one(json_t *json, uint64_t *seed)
{
    size_t count = json_is_array(json) ? json_array_size(json) : json_object_size(json);
    if (!count)
        return;
    size_t index = pick(seed, count);
    void *member = json_object_iter(json);
    for (size_t i = 0; i < index; i++)
        member = json_object_iter_next(json, member);
    json_t *child = member ? json_object_iter_value(member) : json_array_get(json, index);
    if (json_array_size(child) + json_object_size(child) && pick(seed, 8))
        change_one(child, seed);
    else if (member)
        json_object_iter_set_new(json, member, odd_value(seed));
    else if (pick(seed, 2))
        json_array_append_new(json, pick(seed, 2) ? json_deep_copy(child) : odd_value(seed));
    else
        json_array_remove(json, index);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    json_t *json = seed % 4 ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    if (!json)
        return LLVMFuzzerMutate(data, size, most);
    change_one(json, &(uint64_t){(uint64_t)seed << 32});
    size = json_dumpb(json, (char *)data, most, JSON_COMPACT);
    json_decref(json);
    return MIN(size, most);
}
