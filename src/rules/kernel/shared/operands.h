// How the threads of a block share the values that they load. That says which loads a thread with
// several outputs would make only once.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef enum OperandUse {
    OPERAND_OWN,       // each thread has its own, or nothing is known
    OPERAND_BROADCAST, // every thread reads the same one, as in an N-body sum
    OPERAND_LINE,      // a row or a column of threads does, as in a matrix product
    OPERAND_ROW,       // neighbours in x read it in turn, as in a convolution
    OPERAND_COLUMN,    // neighbours in y do
} OperandUse;

typedef struct Operand {
    OperandUse use;
    double reads; // lanes that load, for each element that its array is given
} Operand;

// For each site, by its place in the sketch. Only plain loads at regular addresses have reads.
const Operand *operands_survey(const Sketch *sketch);

// What a launch's mean thread leaves in global memory.
typedef struct ThreadOutputs {
    double count, bytes;
} ThreadOutputs;

ThreadOutputs operands_outputs(const Sketch *sketch);

static inline bool operand_slides(Operand operand)
{
    return operand.use == OPERAND_ROW || operand.use == OPERAND_COLUMN;
}
