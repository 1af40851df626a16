#include "binary/call_site.h"
#include "binary/user_file.h"
#include "support/file.h"
#include "support/text.h"
#include "testing.h"
#include "toolchain/tools.h"

static CallSites *sites;
static volatile int calls; // work after a call keeps its frame on the stack

static const CallSite *through_inlined_header(void);
static const CallSite *through_header_frame(void);

__attribute__((noinline)) static const CallSite *runtime_call(void)
{
    const CallSite *site = call_sites_find(sites, __builtin_return_address(0));
    calls++;
    return site;
}

#define assert_here(call)                                       \
    do {                                                        \
        const CallSite *site = (call);                          \
        assert_true(text_ends_with(site->file, "call_site.c")); \
        assert_int_equal(site->line, __LINE__);                 \
    } while (0)

TEST(calls_are_traced_to_the_users_line)
{
    sites = call_sites_open();
    assert_here(runtime_call());
    assert_here(through_inlined_header());
    assert_here(through_header_frame());
    assert_ptr_equal(runtime_call(), runtime_call());
    call_sites_close(sites);
}

TEST(toolkit_and_system_files_are_not_the_users)
{
    Arena arena = {0};
    Error error;
    const char *root = tool_cuda_root(&arena, &error);
    assert_true(is_user_file("tests/unit/testing.h"));
    assert_true(is_user_file("/elsewhere/project/include/cuda/kernels.cuh"));
    assert_false(is_user_file(path_join(&arena, root, "include/cuda_runtime.h")));
    assert_false(is_user_file("/usr/include/c++/12/vector"));
    assert_false(is_user_file("/elsewhere/targets/x86_64-linux/include/cub/cub.cuh"));
    assert_false(is_user_file("/tmp/tmpxft_0000_a.cudafe1.stub.c"));
    assert_false(is_user_file("<built-in>"));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_traced_to_the_users_line),
        cmocka_unit_test(toolkit_and_system_files_are_not_the_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#line 1 "/usr/include/library.h"
__attribute__((always_inline)) static inline const CallSite *through_inlined_header(void)
{
    return runtime_call();
}

__attribute__((noinline)) static const CallSite *through_header_frame(void)
{
    const CallSite *site = through_inlined_header();
    calls++;
    return site;
}
