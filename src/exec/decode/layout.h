// Where variables lie: in the block's shared memory, in a function's frame, or among the kernel's
// parameters. Also how much stack a thread needs.
#pragma once

#include "exec/decode/decoder.h"

typedef struct VariableAddress {
    uint64_t value;
    bool is_in_frame; // so the value counts from the start of its function's frame
} VariableAddress;

// Places the variables of the kernel and of all its functions.
bool layout_variables(Decoder *decoder, Error *error);
// A variable of the module gets its buffer here, if it has none yet.
bool layout_address(Decoder *decoder, const PtxVariable *variable, VariableAddress *address,
                    Error *error);
// The offset that a load reads among the kernel's parameters, or -1 if it is anything else.
int64_t layout_parameter_read(Decoder *decoder, const PtxInstruction *instruction);
