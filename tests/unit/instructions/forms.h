// Turns forms.txt into kernels and their operands. The recorder and the test share it, so that
// both run the same text on the same values.
#pragma once

#include "operands.h"
#include "support/array.h"
#include "support/error.h"

#define FORMS_PATH "tests/unit/instructions/forms.txt"

// A kernel `form(operands, results)`, to be run in blocks of one warp.
typedef struct Form {
    const char *text; // with alternatives chosen; it names the form in a recording
    const char *ptx;
    unsigned blocks;
    uint8_t *operands, *results; // `results` holds what that buffer must start with
    size_t operands_size, results_size;
    const OperandClass *result_class; // of the last result register
    bool approximate;
    double units, absolute; // the error allowed
} Form;

// The text of every form.
bool forms_read(Arena *arena, const char *path, Strings *texts, Error *error);
bool form_build(Arena *arena, const char *text, Form *form, Error *error);
// What a recording keeps of the results, in hexadecimal: a digest, or all if they are approximate.
const char *form_summary(Arena *arena, const Form *form);
