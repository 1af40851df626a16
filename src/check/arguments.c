// Matches the arguments that the user stated to a kernel's inputs, and checks each value against
// what its input is used as.
#include "check/plan.h"

#include "check/elements.h"
#include "exec/semantics/formats.h"
#include "support/text.h"
#include "toolchain/names.h"

#include <errno.h>

// A member is named by its offset, as in `config+8`. Null `names` gives `arg2` and the like.
static const char *name_of(Arena *arena, const PtxFunction *kernel, const InputSlot *slot,
                           const Strings *names)
{
    int number = ptx_parameter_number(kernel, slot->variable);
    const char *name = number < 0                       ? name_readable(arena, slot->variable->name)
                       : names && *names->items[number] ? names->items[number]
                                                        : arena_format(arena, "arg%d", number);
    return slot->size == slot->variable->size ? name
                                              : arena_format(arena, "%s+%u", name, slot->offset);
}

static bool read_integer(const char *text, unsigned size, uint64_t *bits)
{
    char *end;
    errno = 0;
    *bits = strtoull(text, &end, strchr(text, 'x') ? 16 : 10);
    if (text_equal(text, "true") || text_equal(text, "false"))
        *bits = *text == 't';
    else if (*end || errno)
        return false;
    return size == 8 || (*text == '-' ? ~*bits >> (8 * size - 1) : *bits >> (8 * size)) == 0;
}

static bool read_float(const char *text, PtxType type, uint64_t *bits)
{
    char *end;
    const FloatFormat *format = format_of(type);
    double value = strtod(text, &end);
    *bits = format ? format_encode(format, value, ROUND_NEAREST) : 0;
    return format && end != text && (!*end || text_equal(end, "f"));
}

static bool read_value(Arena *arena, InputSlot *slot, StatedArgument *stated, Argument *argument,
                       Error *error)
{
    const char *text = stated->value;
    *argument = (Argument){slot, argument->name, .is_stated = true};
    if (*text == '@' && slot->size == 8 && slot->kind <= SLOT_POINTER && slot->kind != SLOT_FLOAT) {
        slot->kind = SLOT_POINTER;
        if (stated->array.count)
            argument->array = stated->array;
        else if (!npy_read(arena, text + 1, &argument->array, error))
            return false;
        stated->array = argument->array;
        return true;
    }
    // Untyped PTX does not say that an input is a float unless it computes with it.
    if (slot->kind == SLOT_INTEGER && !slot->roles && strchr(text, '.') && slot->size >= 4 &&
        ptx_types[slot->variable->type].kind == PTX_KIND_BITS)
        *slot = (InputSlot){slot->variable, slot->offset, slot->size, SLOT_FLOAT,
                            slot->size == 4 ? PTX_F32 : PTX_F64};
    switch (slot->kind) {
    case SLOT_FLOAT:
        return read_float(text, slot->type, &argument->bits) ||
               error_set(error, "expected a number, found \"%s\"", text);
    case SLOT_INTEGER:
        return read_integer(text, slot->size, &argument->bits) ||
               error_set(error, "expected an integer of %u bits, found \"%s\"", 8 * slot->size,
                         text);
    case SLOT_POINTER:
        if (text_equal(text, "null") || text_equal(text, "0"))
            return true;
        if (slot->type || !read_integer(text, slot->size, &argument->bits))
            return error_set(error, "it is a pointer: give it @FILE.npy or null, not \"%s\"", text);
        slot->kind = SLOT_INTEGER; // nothing showed it to be a pointer but its size
        return true;
    default:
        return error_set(error, "it is %s, which cannot be stated",
                         slot->kind == SLOT_SHARED ? "local memory" : "a texture");
    }
}

// The declaration of the parameter that a slot is in, or null. A C++ symbol is better than the
// source, since it has the types with every template and alias worked out.
static const char *declaration_of(Arena *arena, const PtxFunction *kernel, const InputSlot *slot,
                                  const Definition *source)
{
    Strings all = definition_declarations(arena, name_demangle(arena, kernel->name));
    all = all.count == kernel->parameters.count ? all : source->declarations;
    int number = ptx_parameter_number(kernel, slot->variable);
    return number >= 0 && all.count == kernel->parameters.count ? all.items[number] : NULL;
}

bool subject_bind(Arena *arena, Subject *subject, const Definition *source, Error *error)
{
    const Strings *parameters = &source->parameters;
    const PtxFunction *kernel = subject->listing->kernel;
    Strings names = {0};
    for (size_t i = 0; i < kernel->parameters.count; i++)
        ARRAY_PUSH(arena, &names, i < parameters->count ? parameters->items[i] : "");
    ARRAY_EACH (slot, &subject->usage.slots) {
        Argument argument = {slot, name_of(arena, kernel, slot, &names)};
        const char *by_position = name_of(arena, kernel, slot, NULL);
        ARRAY_EACH (each, &subject->statement.arguments) {
            StatedArgument *stated = *each;
            if (!text_equal(stated->name, argument.name) && !text_equal(stated->name, by_position))
                continue;
            stated->was_used = true;
            if (!read_value(arena, slot, stated, &argument, error))
                return error_wrap(error, "argument `%s`", stated->name);
        }
        if (argument.array.count &&
            !elements_fit(arena, slot, declaration_of(arena, kernel, slot, source), &argument.array,
                          &argument.remark, error))
            return error_wrap(error, "argument `%s`", argument.name);
        ARRAY_PUSH(arena, &subject->arguments, argument);
    }
    return true;
}
