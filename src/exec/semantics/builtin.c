// The functions that the driver supplies to kernels: printf, assert, malloc and free.
#include "exec/semantics/heap.h"
#include "exec/semantics/meaning.h"
#include "support/text.h"

#include <inttypes.h>

enum { WIDEST_FIELD = 1 << 16 };

// One lane's call, and its place among the arguments that printf takes from memory.
typedef struct BuiltinCaller {
    SemanticCall *call;
    unsigned lane;
    uint64_t next_argument;
    unsigned arguments_read;
} BuiltinCaller;

// Copies a string from device memory. `precision` may end it before its zero byte; it is negative
// if there is none.
static const char *read_string(const BuiltinCaller *caller, Arena *arena, uint64_t address,
                               int precision)
{
    uint64_t available;
    const char *bytes = semantic_peek(caller->call, caller->lane, PTX_GENERIC, address, &available);
    if (!bytes) {
        semantic_fail(caller->call, caller->lane, EXEC_OUT_OF_BOUNDS,
                      "a string at 0x%" PRIx64 " is outside device memory", address);
        return NULL;
    }
    size_t limit = precision < 0 ? available : MIN(available, (size_t)precision);
    return arena_copy(arena, bytes, strnlen(bytes, limit));
}

static bool read_argument(BuiltinCaller *caller, unsigned size, uint64_t *value)
{
    uint64_t address = round_up(caller->next_argument, size), available;
    const void *bytes = semantic_peek(caller->call, caller->lane, PTX_GENERIC, address, &available);
    if (!bytes || available < size)
        return semantic_fail(caller->call, caller->lane, EXEC_OUT_OF_BOUNDS,
                             "printf's format asks for more arguments than it was given");
    *value = 0;
    memcpy(value, bytes, size);
    caller->next_argument = address + size;
    caller->arguments_read++;
    return true;
}

// Reads a width or precision: digits, or a star that stands for an argument.
static bool read_number(BuiltinCaller *caller, const char **cursor, int *number)
{
    uint64_t value = 0;
    if (**cursor == '*') {
        ++*cursor;
        if (!read_argument(caller, 4, &value))
            return false;
    }
    for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        value = MIN(10 * value + (**cursor - '0'), WIDEST_FIELD);
    *number = MAX(MIN((int32_t)value, WIDEST_FIELD), -WIDEST_FIELD);
    return true;
}

// Formats the conversion whose % is at the cursor. One that is not understood is printed as it is.
static bool format_conversion(BuiltinCaller *caller, const char **cursor, Text *text)
{
    const char *start = (*cursor)++;
    int flags = (int)strspn(*cursor, "-+ #0"), width, precision = -1;
    *cursor += flags;
    if (!read_number(caller, cursor, &width))
        return false;
    if (**cursor == '.' && (++*cursor, !read_number(caller, cursor, &precision)))
        return false;
    size_t shorter = strspn(*cursor, "h"), longer = strspn(*cursor + shorter, "lzjtL");
    *cursor += shorter + longer;
    char letter = **cursor;
    *cursor += letter != '\0';
    if (!letter || !strchr("diouxXcspeEfFgGaA", letter)) {
        text_add_bytes(text, start, letter == '%' ? 1 : *cursor - start);
        return true;
    }
    bool is_integer = strchr("diouxX", letter), is_signed = letter == 'd' || letter == 'i';
    unsigned size = letter == 'c' || (is_integer && !longer) ? 4 : 8;
    const char *format =
        arena_format(text->arena, "%.*s*.*%s%c", 1 + flags, start, is_integer ? "ll" : "", letter);
    uint64_t value;
    if (!read_argument(caller, size, &value))
        return false;
    if (is_integer) {
        value = extend(value, shorter ? 32U >> MIN(shorter, 2) : 8 * size, is_signed);
        text_addf(text, format, width, precision, (unsigned long long)value);
    } else if (letter == 'c') {
        text_addf(text, format, width, -1, (int)value);
    } else if (letter == 'p') {
        text_addf(text, format, width, -1, (void *)(uintptr_t)value);
    } else if (letter == 's') {
        const char *string = value ? read_string(caller, text->arena, value, precision) : "(null)";
        if (!string)
            return false;
        text_addf(text, format, width, precision, string);
    } else {
        text_addf(text, format, width, precision, double_of(value));
    }
    return true;
}

// On a GPU, printf returns the number of arguments read, not of characters written, or -1 for a
// null format.
static bool print_lane(SemanticCall *call, unsigned lane, Text *text)
{
    BuiltinCaller caller = {call, lane, call->sources[1][lane]};
    call->results[0][lane] = UINT32_MAX;
    if (!call->sources[0][lane])
        return true;
    const char *cursor = read_string(&caller, text->arena, call->sources[0][lane], -1);
    if (!cursor)
        return false;
    while (*cursor) {
        size_t plain = strcspn(cursor, "%");
        text_add_bytes(text, cursor, plain);
        cursor += plain;
        if (*cursor && !format_conversion(&caller, &cursor, text))
            return false;
    }
    call->results[0][lane] = caller.arguments_read;
    return true;
}

static bool print(SemanticCall *call)
{
    Arena arena = {0};
    Text text = {&arena};
    bool done = true;
    EACH_ACTIVE_LANE (lane, call->mask)
        done = done && print_lane(call, lane, &text);
    semantic_print(call, text_string(&text), text.size);
    arena_free(&arena);
    return done;
}

static bool fail_assertion(SemanticCall *call)
{
    Arena arena = {0};
    const LaneRow *sources = call->sources;
    unsigned lane = __builtin_ctz(call->mask);
    BuiltinCaller caller = {call, lane};
    const char *condition = read_string(&caller, &arena, A, -1);
    const char *file = condition ? read_string(&caller, &arena, B, -1) : NULL;
    if (file)
        semantic_fail(call, lane, EXEC_ASSERT, "assertion `%s` failed at %s:%u", condition, file,
                      (unsigned)C);
    arena_free(&arena);
    return false;
}

static bool allocate_aligned(SemanticCall *call, const uint64_t *alignments)
{
    Buffer *heap = memory_heap(semantic_memory(call));
    EACH_ACTIVE_LANE (lane, call->mask)
        call->results[0][lane] =
            heap ? heap_allocate(heap, call->sources[0][lane], alignments ? alignments[lane] : 1)
                 : 0;
    return true;
}

static bool allocate(SemanticCall *call)
{
    return allocate_aligned(call, NULL);
}

static bool allocate_with_alignment(SemanticCall *call)
{
    return allocate_aligned(call, call->sources[1]);
}

static bool release(SemanticCall *call)
{
    Buffer *heap = memory_heap(semantic_memory(call));
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t address = call->sources[0][lane];
        if (address && !(heap && heap_release(heap, address)))
            return semantic_fail(
                call, lane, EXEC_OUT_OF_BOUNDS,
                "free of 0x%" PRIx64 ", which malloc did not give or is already free", address);
    }
    return true;
}

static const struct {
    const char *name;
    unsigned results, parameters;
    bool (*run)(SemanticCall *call);
} builtins[] = {
    {"vprintf", 1, 2, print},   {"__assertfail", 0, 5, fail_assertion},
    {"malloc", 1, 1, allocate}, {"__nv_aligned_device_malloc", 1, 2, allocate_with_alignment},
    {"free", 0, 1, release},
};

bool semantic_choose_builtin(const PtxFunction *callee, Semantic *semantic, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (text_equal(callee->name, builtins[i].name) &&
            callee->results.count == builtins[i].results &&
            callee->parameters.count == builtins[i].parameters) {
            *semantic = (Semantic){builtins[i].run};
            return true;
        }
    }
    if (text_starts_with(callee->name, "__cudaCDP") || text_starts_with(callee->name, "cuda"))
        return error_set(error, "it calls `%s`, and there is no support for dynamic parallelism",
                         callee->name);
    return error_set(error, "it calls `%s`, which is declared but not defined in the PTX",
                     callee->name);
}
