// A formula's function loops over the running warps and their lanes. It reads each input once,
// computes in variables, and at the end writes the slots that are read again.
#include "exec/compiled/source.h"

#include "exec/state.h"
#include "support/bits.h"
#include "support/embedded.h"
#include "support/map.h"
#include "support/text.h"

#include <inttypes.h>

typedef enum Storage { NARROW_BITS, WIDE_BITS, SINGLE, DOUBLE } Storage;

static const struct {
    Storage bits;
    const char *type, *to_bits, *from_bits;
} storages[] = {
    [NARROW_BITS] = {NARROW_BITS, "uint32_t", "", ""},
    [WIDE_BITS] = {WIDE_BITS, "uint64_t", "", ""},
    [SINGLE] = {NARROW_BITS, "float", "float_bits", "float_of"},
    [DOUBLE] = {WIDE_BITS, "double", "double_bits", "double_of"},
};

// What a slot holds, as a variable named v and a number.
typedef struct SlotVariable {
    Slot slot;
    Storage storage;
    const Term *term; // that computes it; null for an input
    const char *line; // that defines it in the loop, if any
    bool is_stale;    // the slot has been written since
    bool is_dead;     // nothing reads it after the formula
    bool passes_nan;  // to a term that will be in doubt of that NaN too
} SlotVariable;

typedef struct FormulaWriter {
    Arena *arena;
    const Map *constants; // by slot
    ARRAY(SlotVariable) variables;
    Text opening; // what stands before the loops
} FormulaWriter;

static bool doubts_only_nan(const LaneText *text)
{
    return text_equal(text->doubt, NAN_DOUBT);
}

static bool gives_canonical_nan(const Term *term)
{
    return term && text_starts_with(term->text->expression, "canonical(");
}

static bool gives_no_subnormal(const Term *term)
{
    return term && (text_starts_with(term->text->expression, "canonical(float_flush(") ||
                    text_starts_with(term->text->expression, "canonical(flushed_exactly("));
}

static Storage storage_of(const char *type)
{
    bool is_wide = type[0] == 'W' || text_ends_with(type, "64");
    return type[0] == 'F' ? (is_wide ? DOUBLE : SINGLE) : is_wide ? WIDE_BITS : NARROW_BITS;
}

// Three of gcc's simplifications change bits. It drops a widening and narrowing of a float, which
// quiets a NaN. And it takes -fma(a, b, c) for fma(-a, b, -c), and (double)(int)x for trunc(x),
// whose zeros can have the other sign.
static bool must_hide(const LaneText *source, const LaneText *reader)
{
    if (storage_of(source->types[0]) < SINGLE)
        return storage_of(reader->types[0]) >= SINGLE && storage_of(reader->types[1]) < SINGLE;
    bool may_negate = !strstr(reader->expression, "fma") || strchr(reader->expression, '-');
    return (storage_of(source->types[0]) == DOUBLE && storage_of(source->types[1]) == SINGLE) ||
           (strstr(source->expression, "fma") && may_negate);
}

static SlotVariable *held_in(const FormulaWriter *writer, Slot slot)
{
    ARRAY_EACH (variable, &writer->variables)
        if (variable->slot == slot && !variable->is_stale)
            return variable;
    return NULL;
}

static const Input *constant_in(const FormulaWriter *writer, Slot slot)
{
    return map_find(writer->constants, &slot, sizeof slot);
}

// A cell, or a slot whose lanes are all the same.
static const char *scalar_in(const FormulaWriter *writer, Slot slot, Storage storage)
{
    const Input *constant = constant_in(writer, slot);
    return constant
               ? arena_format(writer->arena, "%s((%s)%#" PRIx64 ")", storages[storage].from_bits,
                              storages[storages[storage].bits].type, constant->value)
               : arena_format(writer->arena, "CELL(%s, %u)", storages[storage].type, slot);
}

static void add_steps(FormulaWriter *writer, const Op *op)
{
    for (const ScalarStep *step = op->steps; step < op->steps + op->length; step++)
        text_addf(&writer->opening, "STEP(%u, %s, %s, %s, %#" PRIx64 "UL, %#" PRIx64 "UL);\n",
                  step->result, scalar_in(writer, step->a, WIDE_BITS),
                  scalar_in(writer, step->b, WIDE_BITS), scalar_in(writer, step->c, WIDE_BITS),
                  step->keep, step->sign);
}

static SlotVariable *add_input(FormulaWriter *writer, const Op *op, unsigned place, Storage storage)
{
    SlotVariable input = {op->slots[place], storage};
    const char *type = storages[storage].type;
    size_t number = writer->variables.count;
    // The source that an operation has beyond its instruction's is a cell.
    if (place >= op->plain->value_count || op->plain->values[place].is_uniform ||
        constant_in(writer, input.slot))
        text_addf(&writer->opening, "%s v%zu = %s;\n", type, number,
                  scalar_in(writer, input.slot, storage));
    else
        input.line =
            arena_format(writer->arena, "%s v%zu = SLOT(%s, %u);", type, number, type, input.slot);
    return ARRAY_PUSH(writer->arena, &writer->variables, input);
}

// The variable in another storage of its width, for a term to read, or with none for its slot.
static const char *use(const FormulaWriter *writer, const SlotVariable *variable, Storage wanted,
                       const Term *reader)
{
    Arena *arena = writer->arena;
    const char *value = arena_format(arena, "v%td", variable - writer->variables.items);
    bool is_nan_blind = reader && wanted == SINGLE &&
                        (gives_canonical_nan(reader) || text_equal(reader->text->types[0], "P"));
    if (gives_canonical_nan(variable->term) && !is_nan_blind)
        value = arena_format(arena, "(canonical)(%s)", value);
    if (variable->term && reader && must_hide(variable->term->text, reader->text))
        value = arena_format(arena, "%s(HIDDEN(%s(%s)))", storages[variable->storage].from_bits,
                             storages[variable->storage].to_bits, value);
    return variable->storage == wanted
               ? value
               : arena_format(arena, "%s(%s(%s))", storages[wanted].from_bits,
                              storages[variable->storage].to_bits, value);
}

// Declares the term's operands as a, b and so on.
static const char *read_operands(FormulaWriter *writer, const Term *term)
{
    const LaneText *text = term->text;
    const Plain *plain = term->op->plain;
    Text operands = {writer->arena};
    for (unsigned i = 1; i < COUNT_OF(text->types) && text->types[i]; i++) {
        unsigned place = plain->result_count + i - 1;
        char name = (char)('a' + i - 1);
        Storage storage = storage_of(text->types[i]);
        SlotVariable *source = held_in(writer, term->op->slots[place]);
        source = source ? source : add_input(writer, term->op, place, storage);
        source->is_dead |= place < plain->value_count && plain->values[place].is_last_read;
        source->passes_nan |= storage == DOUBLE && doubts_only_nan(text);
        text_addf(&operands, "Seen%s %c = %s; ", text->types[i], name,
                  use(writer, source, storage, term));
        if (storage == SINGLE)
            text_addf(&operands, "enum { %c_is_flushed = %d }; ", name,
                      gives_no_subnormal(source->term));
    }
    return text_string(&operands);
}

// The term's line leaves its block open, for its doubt.
static void add_term(FormulaWriter *writer, const Term *term)
{
    const char *operands = read_operands(writer, term), *type = term->text->types[0];
    size_t number = writer->variables.count;
    SlotVariable result = {term->op->slots[term->result], storage_of(type), term};
    result.line = arena_format(writer->arena, "Kept%s v%zu; { %sKept%s r = v%zu = %s;", type,
                               number, operands, type, number, term->text->expression);
    result.is_dead = term->op->plain->instruction->operands[term->result].kind == PTX_SINK;
    SlotVariable *overwritten = held_in(writer, result.slot);
    if (overwritten)
        overwritten->is_stale = true;
    ARRAY_PUSH(writer->arena, &writer->variables, result);
}

static const char *doubt_of(const SlotVariable *variable)
{
    const LaneText *text = variable->term ? variable->term->text : NULL;
    return !text || (variable->passes_nan && doubts_only_nan(text)) ? NULL : text->doubt;
}

// Returns whether any lane can be in doubt.
static bool write_definitions(const FormulaWriter *writer, Text *loop)
{
    bool is_wary = false;
    size_t wide_terms = 0, terms = 0;
    ARRAY_EACH (variable, &writer->variables) {
        if (!variable->line)
            continue;
        bool is_wide = storages[variable->storage].bits == WIDE_BITS;
        const char *doubt = doubt_of(variable);
        text_add(loop, variable->line);
        if (doubt)
            text_addf(loop, " %s_doubt |= (%s) ? -1 : 0;", is_wide ? "wide" : "narrow", doubt);
        text_add(loop, variable->term ? " }\n" : "\n");
        is_wary |= doubt != NULL;
        terms += variable->term != NULL;
        wide_terms += variable->term && is_wide;
    }
    // Wide values take two vectors as it is.
    text_add(loop, 2 * wide_terms < terms ? "INTERLEAVE;\n" : "");
    return is_wary;
}

static void write_results(const FormulaWriter *writer, Text *loop, bool is_wary)
{
    ARRAY_EACH (variable, &writer->variables) {
        if (!variable->term || variable->is_stale || variable->is_dead)
            continue;
        Storage bits = storages[variable->storage].bits;
        const char *type = storages[bits].type, *value = use(writer, variable, bits, NULL);
        if (variable->term->op->spare && !is_wary)
            text_addf(loop, "SLOT(%s, %u) = %s;\n", type, variable->slot, value);
        else
            text_addf(loop, "BLEND(%s, %u, %s);\n", type, variable->slot, value);
    }
}

static const char *write_body(FormulaWriter *writer, const Formula *formula)
{
    if (formula->scalars)
        add_steps(writer, formula->scalars);
    ARRAY_EACH (term, &formula->terms)
        add_term(writer, term);
    if (!formula->terms.count)
        return text_string(&writer->opening);
    Text loop = {writer->arena};
    bool is_wary = write_definitions(writer, &loop);
    text_add(&loop, is_wary ? "WITHHOLD_DOUBTFUL;\n" : "");
    write_results(writer, &loop, is_wary);
    return arena_format(writer->arena, "%s%sEACH_RUNNING_LANE\n%s}}\n%s",
                        text_string(&writer->opening), is_wary ? "DOUBTS;\n" : "",
                        text_string(&loop),
                        is_wary ? "settle_doubts(team, op, doubts, any);\n" : "");
}

// An address differs from run to run, so as a constant it would keep the source out of the cache.
static bool may_be_address(uint64_t value)
{
    return value >> 32 && !(value >> 48);
}

void source_write(Arena *arena, const ExecKernel *kernel, Formulas *formulas)
{
    Arena lasting = {0};
    Map constants = {0};
    ARRAY_EACH (input, &kernel->launch_inputs)
        if (input->is_constant && !may_be_address(input->value))
            *map_slot(&lasting, &constants, &input->slot, sizeof input->slot) = input;
    ARRAY_EACH (formula, formulas) {
        Arena scratch = {0};
        FormulaWriter writer = {&scratch, &constants, .opening = {&scratch}};
        const char *body = arena_format(&scratch, "%sreturn op + %zu;\n",
                                        write_body(&writer, formula), formula->length * sizeof(Op));
        size_t size = strlen(body);
        formula->name = arena_format(arena, "formula_%016" PRIx64 "%016" PRIx64,
                                     bits_hash(body, size, 0), bits_hash(body, size, 1));
        // The line marker puts the name in the compiler's remarks.
        formula->source = arena_format(arena,
                                       "#line 1 \"%s\"\n"
                                       "const char *%s(char *team, const char *op) {\n"
                                       "OPENING;\n%s}\n",
                                       formula->name, formula->name, body);
        arena_free(&scratch);
    }
    arena_free(&lasting);
}

// Adds one of warplint's headers, with those that it includes in their places.
static void add_header(Text *text, Map *added, const char *name)
{
    if (map_get(added, name))
        return;
    map_put(text->arena, added, name, text);
    Strings lines =
        text_split(text->arena, embedded_text(arena_format(text->arena, "src/%s", name)), '\n');
    ARRAY_EACH (line, &lines)
        if (text_starts_with(*line, "#include \""))
            add_header(text, added, text_split(text->arena, *line, '"').items[1]);
        else if (!text_equal(*line, "#pragma once"))
            text_addf(text, "%s\n", *line);
}

const char *source_prelude(Arena *arena)
{
    Text text = {arena};
    text_addf(&text,
              "enum { TEAM_SIZE = %d, TEAM_MASKS = %zu, TEAM_MEMBERS = %zu, TEAM_WARPS = %zu,\n"
              "       TEAM_CELLS = %zu, WARP_SCRATCH = %zu };\n",
              TEAM_SIZE, offsetof(Team, mask.of), offsetof(Team, mask.members),
              offsetof(Team, warps), offsetof(Team, cells), offsetof(Warp, scratch));
    add_header(&text, &(Map){0}, "exec/compiled/prelude.h");
    return text_string(&text);
}
