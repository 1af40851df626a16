// The parts of reuse that a report does not show: the histories of buffers, the record of writes
// that `fix` compares, and the limits on memory. tests/e2e/test_reuse.py has the rest.
#include "testing.h"

#include "analysis/reuse/store.h"
#include "analysis/session.h"
#include "device/device_file.h"
#include "observe/writes_file.h"
#include "support/bits.h"
#include "support/file.h"
#include "support/temporary.h"

static Arena arena;
static Error error;
static Memory *memory;

static int set_up(void **state)
{
    (void)state;
    memory = memory_create();
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    memory_destroy(memory);
    arena_free(&arena);
    return 0;
}

static Range part_of(const Buffer *buffer, uint64_t seed)
{
    uint64_t start = bits_mix(seed) % buffer->size;
    uint64_t size = 1 + bits_mix(~seed) % MIN(buffer->size - start, seed % 3 ? 64 : 9000);
    return (Range){buffer->address + start, buffer->address + start + size};
}

TEST(an_area_seems_the_same_only_if_it_is)
{
    enum { SIZE = 1 << 15 };
    Buffer *buffer = memory_allocate(memory, SIZE, BUFFER_DEVICE);
    Histories *histories = histories_create(&arena, false);
    char *before = ARENA_ARRAY(&arena, char, SIZE);
    unsigned unchanged = 0, changed = 0;
    for (uint64_t seed = 0; seed < 100000; seed += 100) {
        Area area = area_of(histories, buffer, part_of(buffer, seed % 1100));
        Contents was = area_look(area, DEPTH_DIGEST);
        memcpy(before, area_bytes(area), range_size(area.range));
        for (uint64_t write = 1; write < seed % 23; write++) {
            Range written = part_of(buffer, seed + write);
            histories_note_write(histories, buffer, written);
            buffer->bytes[written.end - 1 - buffer->address] ^= (char)(1 << write % 8);
        }
        bool is_same = !memcmp(before, area_bytes(area), range_size(area.range));
        assert_true(is_same || !area_is_unchanged(area, was.moment));
        assert_int_equal(area_look(area, DEPTH_DIGEST).digest == was.digest, is_same);
        unchanged += area_is_unchanged(area, was.moment);
        changed += !is_same;
    }
    assert_true(unchanged > 200 && changed > 50);
}

// Each thread adds its index to its word of `out`.
static const char kernel_text[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry add(.param .u64 out)\n"
    "{\n.reg .b32 %r<4>;\n.reg .b64 %d<4>;\n"
    "ld.param.u64 %d1, [out];\nmov.u32 %r1, %tid.x;\n"
    "mul.wide.u32 %d2, %r1, 8;\nadd.u64 %d3, %d1, %d2;\n"
    "ld.global.u32 %r2, [%d3];\nadd.u32 %r3, %r2, %r1;\nst.global.u32 [%d3], %r3;\n"
    "ret;\n}\n";

static Bytes read_file(const char *path)
{
    Bytes bytes = {0};
    assert_true(file_read(&arena, path, SIZE_MAX / 2, &bytes, &error));
    return bytes;
}

static Bytes record_of_loop(bool reuses)
{
    const char *folder = folder_make_temporary(&arena, &error);
    const char *dump = path_join(&arena, folder, "dump");
    setenv("WARPLINT_DUMP_REUSE", dump, true);
    EventLog log = {0};
    Session *session = session_create(
        &(SessionSettings){device_load(&arena, "h100", &error), memory, 1, .results_folder = folder,
                           .reuses = reuses, .log = &log, .log_arena = &arena});
    DeviceCode code = {.ptx = kernel_text, .ptx_architecture = 90};
    SessionKernel *kernel = session_kernel(session_load(session, &code, 1, &error), "add", &error);
    Buffer *out = memory_allocate(memory, 8 << 10, BUFFER_DEVICE);
    Observers *observers = session_observers(session);
    Call launch = {EVENT_LAUNCH};
    for (int turn = 0; turn < 20; turn++) {
        memset(out->bytes, turn > 12, out->size);
        announce_set(observers,
                     &(HostWrite){&(Call){EVENT_SET},
                                  .to = {out, {out->address, out->address + out->size}}});
        SessionLaunch request = {{{1, 1, 1}, {1024, 1, 1}, .parameters = &out->address}, &launch};
        assert_true(session_launch(session, kernel, &request, &(SessionResult){0}, &error));
        announce_launch_call(observers, &(HostLaunch){&launch, {1, 1, 1}});
    }
    session_destroy(session);
    if (reuses)
        assert_contains(read_file(dump).data, "reused add\nreused add\nreused add\n");
    Bytes record = read_file(arena_format(&arena, WRITES_FILE, folder, 0));
    folder_remove(folder);
    unsetenv("WARPLINT_DUMP_REUSE");
    return record;
}

TEST(the_record_of_writes_is_that_of_a_full_run)
{
    Bytes full = record_of_loop(false), reused = record_of_loop(true);
    assert_true(full.size > 20 * (8 << 10));
    assert_int_equal(reused.size, full.size);
    assert_memory_equal(reused.data, full.data, full.size);
}

TEST(the_store_forgets_the_longest_unused_when_it_is_full)
{
    LaunchStore *store = ARENA_NEW(&arena, LaunchStore);
    store_open(store);
    LaunchKey first = {0}, second = {.fixed.dynamic_shared = 1};
    assert_false(store_note_key(store, &second));
    assert_true(store_note_key(store, &second));
    store_note_key(store, &first);
    KeptLaunch *used = store_add(store, &first);
    for (uint64_t number = 1; number < 10000; number++) {
        LaunchKey key = {.fixed.dynamic_shared = number};
        store_note_key(store, &key);
        KeptLaunch *kept = store_add(store, &key);
        kept->room.bytes += number > 9000 ? 1 << 20 : 0;
        store_note_use(store, used);
        store_settle(store, kept);
        assert_true(store->count <= 4096 && store->bytes <= 32 << 20);
    }
    assert_ptr_equal(store_next(store, &first, NULL), used);
    assert_null(store_next(store, &second, NULL));
    assert_true(store_make_room_to_save(store, 1 << 20, 0));
    assert_false(store_make_room_to_save(store, UINT64_C(3) << 30, 0));
    store_close(store);
}

#define CLEAN_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(an_area_seems_the_same_only_if_it_is),
        CLEAN_TEST(the_record_of_writes_is_that_of_a_full_run),
        CLEAN_TEST(the_store_forgets_the_longest_unused_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
