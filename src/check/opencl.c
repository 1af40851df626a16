// Supplies OpenCL's missing built-in functions, and mends clang's PTX. The native_ functions become
// the hardware's approximate instructions, as in NVIDIA's compiler. They are macros, so that they
// take vectors of any length and keep the caller's line.
#include "check/opencl.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

static const char each_element[] =
    "warplint_each(function,x)=({ __auto_type given_ = (x) * 1.0f; __auto_type each_ = given_; "
    "_Pragma(\"unroll\") for (int i_ = 0; i_ < sizeof each_ / 4; i_++) "
    "((__private float *)&each_)[i_] = __nvvm_##function##_approx_f(((__private float "
    "*)&given_)[i_]); each_; })";

static const char *const macros[] = {
    each_element,
    "native_exp2(x)=warplint_each(ex2, x)",
    "native_log2(x)=warplint_each(lg2, x)",
    "native_sin(x)=warplint_each(sin, x)",
    "native_cos(x)=warplint_each(cos, x)",
    "native_sqrt(x)=warplint_each(sqrt, x)",
    "native_rsqrt(x)=warplint_each(rsqrt, x)",
    "native_exp(x)=native_exp2((x) * 1.442695f)",
    "native_exp10(x)=native_exp2((x) * 3.321928f)",
    "native_log(x)=(native_log2(x) * 0.6931472f)",
    "native_log10(x)=(native_log2(x) * 0.30103f)",
    "native_powr(x,y)=native_exp2(native_log2(x) * (y))",
    "native_tan(x)=({ __auto_type angle_ = (x); native_sin(angle_) / native_cos(angle_); })",
    "get_global_offset(axis)=((size_t)0)",
    "get_work_dim()=(get_global_size(2) > 1 ? 3u : get_global_size(1) > 1 ? 2u : 1u)",
};

void opencl_add_macros(Arena *arena, Strings *flags)
{
    for (size_t i = 0; i < COUNT_OF(macros); i++)
        ARRAY_PUSH(arena, flags, arena_format(arena, "-D%s", macros[i]));
}

// clang puts labels for its line tables in the middle of calls, where they are not allowed, and
// calls printf by a name that the driver does not have.
const char *opencl_repair_ptx(Arena *arena, const char *ptx)
{
    Text text = {arena};
    Strings lines = text_split(arena, ptx, '\n');
    ARRAY_EACH (each, &lines) {
        const char *line = *each;
        if (text_ends_with(line, ") printf") || text_equal(line, "\tprintf, ")) {
            const char *name = strstr(line, "printf");
            text_addf(&text, "%.*sv", (int)(name - line), line);
            line = name;
        }
        text_addf(&text, "%s\n", text_starts_with(line, "$L__tmp") ? "" : line);
    }
    return text_string(&text);
}

Dim3 opencl_required_block(Arena *arena, const char *ir, const char *symbol)
{
    static const char attribute[] = "!reqd_work_group_size !";
    const char *name = arena_format(arena, "@%s(", symbol);
    for (const char *line = ir; (line = strstr(line + 1, "\ndefine "));) {
        size_t length = strcspn(line + 1, "\n") + 1;
        const char *found = memmem(line, length, attribute, strlen(attribute));
        if (!found || !memmem(line, length, name, strlen(name)))
            continue;
        unsigned long number = strtoul(found + strlen(attribute), NULL, 10);
        const char *node = strstr(ir, arena_format(arena, "\n!%lu = ", number));
        uint32_t sizes[3] = {0};
        for (size_t i = 0; i < 3 && node && (node = strstr(node + 1, "i32 ")); i++)
            sizes[i] = strtoul(node + strlen("i32 "), NULL, 10);
        return (Dim3){sizes[0], sizes[1], sizes[2]};
    }
    return (Dim3){0};
}
