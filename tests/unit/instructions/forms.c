// Expands the notation that forms.txt describes. Each operand and result has a column in its
// buffer, with one cell a thread; a form's memory comes first among the results.
#include "forms.h"

#include "support/bits.h"
#include "support/dim3.h"
#include "support/file.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

enum { BLOCKS = 32, APPROXIMATE_BLOCKS = 8, MEMORY_BYTES = 16384, MAX_GROUPS = 9 };

static void expand(Arena *arena, const char *done, const char *rest, const char **choices,
                   unsigned chosen, Strings *texts)
{
    size_t plain = strcspn(rest, "(\\");
    done = arena_format(arena, "%s%.*s", done, (int)plain, rest);
    rest += plain;
    if (!*rest) {
        ARRAY_PUSH(arena, texts, done);
    } else if (*rest == '\\') {
        done = arena_format(arena, "%s%s", done, choices[rest[1] - '1']);
        expand(arena, done, rest + 2, choices, chosen, texts);
    } else {
        size_t length = strcspn(rest, ")");
        Strings alternatives = text_split(arena, arena_copy(arena, rest + 1, length - 1), '/');
        ARRAY_EACH (choice, &alternatives) {
            choices[chosen] = *choice;
            expand(arena, arena_format(arena, "%s%s", done, *choice), rest + length + 1, choices,
                   chosen + 1, texts);
        }
    }
}

bool forms_read(Arena *arena, const char *path, Strings *texts, Error *error)
{
    const char *text = file_read_text(arena, path, 1 << 20, error), *choices[MAX_GROUPS] = {0};
    if (!text)
        return false;
    Strings lines = text_split(arena, text, '\n');
    ARRAY_EACH (line, &lines)
        if (**line && **line != '#')
            expand(arena, "", *line, choices, 0, texts);
    return true;
}

typedef struct Builder {
    Arena *arena;
    Form *form;
    Text before, body, after, operands, memory;
    uint64_t seed;
    unsigned registers;
} Builder;

// Reads "class" or "class*count".
static const OperandClass *read_class(Arena *arena, const char **cursor, unsigned *count)
{
    size_t length = strspn(*cursor, "abcdefghijklmnopqrstuvwxyz0123456789_");
    const OperandClass *class = operand_class(arena_copy(arena, *cursor, length));
    char *end = (char *)*cursor + length;
    *count = *end == '*' ? strtoul(end + 1, &end, 10) : 1;
    *cursor = end;
    return class;
}

static void draw_into(Builder *builder, Text *bytes, const OperandClass *class, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t value = operand_draw(class, &builder->seed);
        text_add_bytes(bytes, &value, class->size);
    }
}

static void add_register(Builder *builder, const OperandClass *class, bool is_result)
{
    Form *form = builder->form;
    unsigned number = builder->registers++, bits = 8 * class->size;
    size_t threads = (size_t)form->blocks * WARP_SIZE;
    bool predicate = class->part_bits == 1;
    text_addf(&builder->before, ".reg .b%u %%v%u;\n", bits, number);
    if (predicate)
        text_addf(&builder->before, ".reg .pred %%p%u;\n", number);
    text_addf(&builder->body, "%%%c%u", predicate ? 'p' : 'v', number);

    Text *access = is_result ? &builder->after : &builder->before;
    text_addf(access, "mad.wide.u32 %%cell, %%thread, %u, %%%s;\n", class->size,
              is_result ? "results" : "operands");
    if (is_result) {
        text_addf(&builder->before, "mov.b%u %%v%u, 0;\n", bits, number);
        if (predicate)
            text_addf(access, "selp.b32 %%v%u, 1, 0, %%p%u;\n", number, number);
        text_addf(access, "st.global.b%u [%%cell+%zu], %%v%u;\n", bits, form->results_size, number);
        form->results_size += threads * class->size;
        form->result_class = class;
    } else {
        text_addf(access, "ld.global.b%u %%v%u, [%%cell+%zu];\n", bits, number,
                  builder->operands.size);
        draw_into(builder, &builder->operands, class, threads);
    }
    if (predicate)
        text_addf(&builder->before, "setp.ne.b32 %%p%u, %%v%u, 0;\n", number, number);
}

static void add_memory(Builder *builder, const OperandClass *class, unsigned size, bool shared)
{
    Form *form = builder->form;
    form->blocks = MIN(BLOCKS, MEMORY_BYTES / size);
    form->results_size = (size_t)form->blocks * size;
    draw_into(builder, &builder->memory, class, form->results_size / class->size);
    text_addf(&builder->before,
              ".reg .b64 %%global, %%global_slot, %%shared, %%shared_slot;\n"
              "mad.wide.u32 %%global, %%block, %u, %%results;\n"
              "mad.wide.u32 %%global_slot, %%lane, 16, %%global;\n",
              size);
    if (!shared)
        return;
    text_addf(&builder->before,
              ".shared .align 128 .b8 copy[%u];\nmov.u64 %%shared, copy;\n"
              "mad.wide.u32 %%shared_slot, %%lane, 16, %%shared;\n",
              size);
    text_add(&builder->after, "bar.sync 0;\n");
    for (unsigned offset = 0; offset < size; offset += 16 * WARP_SIZE) {
        const char *move = "ld.%s.v2.b64 {%%w0, %%w1}, [%%%s_slot+%u];\n"
                           "st.%s.v2.b64 [%%%s_slot+%u], {%%w0, %%w1};\n";
        text_addf(&builder->before, move, "global", "global", offset, "shared", "shared", offset);
        text_addf(&builder->after, move, "shared", "shared", offset, "global", "global", offset);
    }
    text_add(&builder->before, "bar.sync 0;\n");
}

static const char prologue[] =
    ".version 8.5\n.target sm_90\n.address_size 64\n"
    ".visible .entry form(.param .u64 operands, .param .u64 results)\n{\n"
    ".reg .pred %q<2>, %some;\n.reg .b16 %h<2>;\n.reg .b32 %t<2>, %lane, %block, %thread;\n"
    ".reg .b64 %w<2>, %operands, %results, %cell;\n.reg .b128 %wide, %wider;\n"
    "ld.param.u64 %operands, [operands];\nld.param.u64 %results, [results];\n"
    "mov.u32 %lane, %tid.x;\nmov.u32 %block, %ctaid.x;\nmad.lo.u32 %thread, %block, 32, %lane;\n"
    "shr.u32 %t0, 0x5a5a00ff, %lane;\nand.b32 %t0, %t0, 1;\nsetp.ne.u32 %some, %t0, 0;\n";

bool form_build(Arena *arena, const char *text, Form *form, Error *error)
{
    *form = (Form){.text = text, .blocks = BLOCKS};
    Builder builder = {arena, form, {arena}, {arena}, {arena}, {arena}, {arena}};
    const char *cursor = text;
    if (*cursor == '~') {
        char *end;
        form->approximate = true;
        form->blocks = APPROXIMATE_BLOCKS;
        form->units = strtod(cursor + 1, &end);
        form->absolute = *end == ',' ? strtod(end + 1, &end) : 0;
        cursor = end;
    }
    for (const char *letter = cursor; *letter; letter++)
        builder.seed = bits_mix(builder.seed + (unsigned char)*letter);
    while (*cursor) {
        char mark = *cursor++;
        if (!strchr("$=&", mark)) {
            text_add_bytes(&builder.body, &mark, 1);
            continue;
        }
        unsigned count;
        const OperandClass *class = read_class(arena, &cursor, &count);
        if (!class)
            return error_set(error, "unknown class of operand in `%s`", text);
        if (mark == '&')
            add_memory(&builder, class, count, strstr(text, "%shared"));
        for (unsigned i = 0; mark != '&' && i < count; i++) {
            text_add(&builder.body, i ? ", " : "");
            add_register(&builder, class, mark == '=');
        }
    }
    form->ptx = arena_format(arena, "%s%s%s;\n%sret;\n}\n", prologue, text_string(&builder.before),
                             text_string(&builder.body), text_string(&builder.after));
    form->operands = (uint8_t *)text_string(&builder.operands);
    form->operands_size = builder.operands.size;
    form->results = ARENA_ARRAY(arena, uint8_t, form->results_size);
    memcpy(form->results, text_string(&builder.memory), builder.memory.size);
    return true;
}

const char *form_summary(Arena *arena, const Form *form)
{
    Text summary = {arena};
    uint64_t digest = 0;
    for (size_t i = 0; i < form->results_size; i++) {
        if (form->approximate)
            text_addf(&summary, "%02x", form->results[i]);
        digest = bits_mix(digest + form->results[i] + 1);
    }
    if (!form->approximate)
        text_addf(&summary, "%08x", (uint32_t)digest);
    return text_string(&summary);
}
