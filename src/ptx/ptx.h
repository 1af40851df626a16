// A PTX module: its variables, functions and instructions.
//
// Modules hold hundreds of kernels that never run, so a body is parsed only when a listing needs
// it. An instruction that is not understood is no error here: it becomes PTX_OP_UNKNOWN, and is
// reported if it is ever reached. A module is not thread-safe while a listing, or its graph of
// values, is being made.
#pragma once

#include "ptx/ops.h"
#include "support/array.h"
#include "support/dim3.h"
#include "support/error.h"

enum {
    PTX_LARGEST_TEXT = 1 << 30,
    PTX_MOST_INSTRUCTIONS = 1 << 22, // in one listing
    PTX_MOST_OPERANDS = 128,
    PTX_MOST_MODIFIERS = 12,
    PTX_DEEPEST_NESTING = 256,
};

#define PTX_OPCODE_NAME(name, ...) PTX_OP_##name,
#define PTX_TYPE_NAME(name, ...) PTX_##name,
#define PTX_MODIFIER_NAME(name, ...) PTX_MOD_##name,
#define PTX_SPECIAL_NAME(name, ...) PTX_SPECIAL_##name,
typedef enum PtxOpcode { PTX_OPCODES(PTX_OPCODE_NAME) PTX_OPCODE_COUNT } PtxOpcode;
typedef enum PtxType { PTX_TYPES(PTX_TYPE_NAME) PTX_TYPE_COUNT } PtxType;
typedef enum PtxModifier { PTX_MODIFIERS(PTX_MODIFIER_NAME) PTX_MODIFIER_COUNT } PtxModifier;
typedef enum PtxSpecial { PTX_SPECIALS(PTX_SPECIAL_NAME) PTX_SPECIAL_COUNT } PtxSpecial;

typedef enum PtxClass {
    PTX_CLASS_ARITHMETIC,
    PTX_CLASS_MATH,
    PTX_CLASS_LOGIC,
    PTX_CLASS_COMPARE,
    PTX_CLASS_CONVERT,
    PTX_CLASS_MOVE,
    PTX_CLASS_VIDEO, // this and those above compute each lane's result from its operands alone
    PTX_CLASS_CARRY,
    PTX_CLASS_MEMORY,
    PTX_CLASS_STACK,
    PTX_CLASS_TEXTURE,
    PTX_CLASS_MATRIX,
    PTX_CLASS_WARP,
    PTX_CLASS_BARRIER,
    PTX_CLASS_FENCE,
    PTX_CLASS_HINT, // changes no result
    PTX_CLASS_CONTROL,
    PTX_CLASS_REFUSED,
} PtxClass;

typedef enum PtxTypeKind {
    PTX_KIND_BITS,
    PTX_KIND_UNSIGNED,
    PTX_KIND_SIGNED,
    PTX_KIND_FLOAT,
} PtxTypeKind;

typedef enum PtxSpace {
    PTX_GENERIC,
    PTX_GLOBAL,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_CONST,
    PTX_PARAM,
    PTX_SPACE_COUNT,
} PtxSpace;

typedef struct PtxOpcodeInfo {
    const char *name;
    PtxClass class;
    const char *meaning;
} PtxOpcodeInfo;

typedef struct PtxTypeInfo {
    const char *name;
    unsigned bits;
    PtxTypeKind kind;
} PtxTypeInfo;

extern const PtxOpcodeInfo ptx_opcodes[PTX_OPCODE_COUNT];
extern const PtxTypeInfo ptx_types[PTX_TYPE_COUNT];
extern const char *const ptx_modifier_names[PTX_MODIFIER_COUNT];
extern const char *const ptx_special_names[PTX_SPECIAL_COUNT];
extern const char *const ptx_space_names[PTX_SPACE_COUNT];

typedef struct PtxModule PtxModule;
typedef struct PtxFunction PtxFunction;
typedef struct PtxVariable PtxVariable;

// One PTX text. A module has several when the program was built with -rdc=true.
typedef struct PtxSource {
    const char *text;
    size_t size;
    bool is_debug; // built with -G
} PtxSource;

// A place in the user's source, from .loc.
typedef struct PtxLocation {
    const char *file;
    uint32_t line, column;
    const struct PtxLocation *inlined_at; // the call that this was inlined into, or null
    const char *function; // the symbol of the inlined function, one pointer for each; or null
} PtxLocation;

// The address of a variable or a function, in a variable's initialiser.
typedef struct PtxInitialAddress {
    uint64_t offset; // in the variable
    const char *symbol;
    int64_t addend;
    bool is_generic;
    uint8_t first_byte, size; // the part of the address that is stored
} PtxInitialAddress;

struct PtxVariable {
    const char *name;
    PtxSpace space;
    PtxType type; // of an element
    uint64_t size;
    uint32_t alignment;
    uint32_t offset; // of a parameter or result, among its function's
    bool is_array, is_extern, is_managed;
    bool is_pointer;        // a parameter marked .ptr
    PtxSpace pointee_space; // where it points, if it says
    const PtxSource *source;
    ARRAY(uint8_t) initial; // the leading bytes; the rest are zero
    ARRAY(PtxInitialAddress) initial_addresses;
};

typedef enum PtxOperandKind {
    PTX_REGISTER,
    PTX_LITERAL,
    PTX_SPECIAL,
    PTX_VARIABLE, // its address
    PTX_FUNCTION,
    PTX_LABEL,
    PTX_SINK, // "_"
} PtxOperandKind;

// Operands are flat: `{a, b}`, `p|q`, `(a, b)` and `[handle, {x, y}]` become neighbours that share
// a group. A .b128 register becomes two 64-bit ones, low half first.
typedef struct PtxOperand {
    PtxOperandKind kind;
    uint8_t group;        // its place in the comma-separated list, from 0
    bool is_address;      // it opened a [ ]
    bool negated;         // !p, or -r in a video instruction
    const char *selector; // "b0" or "h10" in a video instruction, else null
    union {
        uint32_t index; // of a register in its function, or of the instruction after a label
        PtxSpecial special;
        const PtxVariable *variable;
        PtxFunction *function;
    };
    // A literal's bits, in the instruction's float type if it is a float. For any other operand,
    // the offset that is added to the register or variable.
    uint64_t value;
} PtxOperand;

typedef struct PtxInstruction {
    PtxOpcode opcode;
    PtxType types[4];   // in the order written
    PtxSpace spaces[2]; // in the order written; PTX_GENERIC for none
    uint8_t vector;     // 1, or the 2, 4 or 8 of .v2, .v4 or .v8
    uint8_t modifier_count;
    uint16_t modifiers[PTX_MOST_MODIFIERS]; // in the order written
    uint16_t m, n, k;                       // of a shape such as .m16n8k16
    const PtxOperand *guard;                // null if it always runs
    PtxOperand *operands;                   // results first. brx lists its table's labels.
    uint8_t result_count;
    uint32_t operand_count;
    const char *mnemonic;        // "ld.global.nc.f32"
    uint32_t ptx_line;           // in its source's text, from 1
    const PtxLocation *location; // null without -lineinfo
    const PtxFunction *function;
} PtxInstruction;

struct PtxFunction {
    const char *name;
    uint32_t index; // in the module
    bool is_kernel;
    bool is_defined; // else only declared, like vprintf
    const PtxSource *source;
    size_t text_start, body_start, text_end; // in its source: its definition, and its `{`
    uint32_t ptx_line;                       // of the opening brace
    ARRAY(PtxVariable *) parameters, results;
    uint32_t parameter_size; // bytes, with alignment
    Dim3 most_threads;       // .maxntid; zeros if absent
    Dim3 required_threads;   // .reqntid
    bool uses_clusters;

    // Filled once the body is parsed.
    bool is_parsed;
    ARRAY(PtxInstruction) instructions;
    ARRAY(PtxType) registers;       // the type of each that is used
    ARRAY(PtxVariable *) variables; // declared in the body
};

struct PtxModule {
    Arena *arena;
    ARRAY(PtxSource *) sources;
    ARRAY(PtxFunction *) functions;
    ARRAY(PtxVariable *) variables; // at module scope
    struct PtxSymbols *symbols;
};

// A kernel and every function it can call, as one array of instructions. A place in this array,
// a "listing index", names an instruction everywhere in warplint.
typedef struct PtxListing {
    PtxModule *module;
    const PtxFunction *kernel;
    ARRAY(const PtxFunction *) functions; // defined ones; the kernel is first
    ARRAY(uint32_t) starts;               // the listing index at which each begins
    ARRAY(const PtxInstruction *) instructions;
    const struct PtxValues **values; // where ptx_values keeps its answer
} PtxListing;

PtxModule *ptx_module_create(Arena *arena);
// Copies a text into the module and links it, by name, with those added before.
bool ptx_module_add(PtxModule *module, const char *text, size_t size, Error *error);
// Look-ups prefer what `source` itself defines; it may be null. Each gives null if there is none.
PtxFunction *ptx_function(const PtxModule *module, const PtxSource *source, const char *name);
const PtxVariable *ptx_variable(const PtxModule *module, const PtxSource *source, const char *name);
// Parses the bodies that it needs. The listing lives in the module's arena.
const PtxListing *ptx_listing(PtxModule *module, PtxFunction *kernel, Error *error);
// A variable's place among a function's parameters, or -1.
int ptx_parameter_number(const PtxFunction *function, const PtxVariable *variable);

bool ptx_has(const PtxInstruction *instruction, PtxModifier modifier);
// The first operand in brackets, or null.
const PtxOperand *ptx_address(const PtxInstruction *instruction);
// The function that a call names, or null for an indirect call or any other instruction.
PtxFunction *ptx_callee(const PtxInstruction *instruction);
bool ptx_uses_heap(const PtxInstruction *instruction); // it calls malloc or free
// Bytes that one lane of a ld, st, atom or red moves.
unsigned ptx_access_width(const PtxInstruction *instruction);
// Whether each lane's results depend on its operands alone.
bool ptx_is_pure(const PtxInstruction *instruction);
// Whether it is integer arithmetic that turns a known change of an input into a known change of its
// result, as the steps of an index do.
bool ptx_is_linear(const PtxInstruction *instruction);
// Whether an access goes past the L1, and so sees what other blocks write.
bool ptx_is_coherent(const PtxInstruction *instruction);
// Whether it may read or write memory other than parameters.
bool ptx_uses_memory(const PtxInstruction *instruction);
// Whether it is a barrier of the block, and not just of a warp.
bool ptx_is_block_barrier(const PtxInstruction *instruction);
// Whether it converts a narrower float to a double, or a double to a narrower float.
bool ptx_widens_to_double(const PtxInstruction *instruction);
bool ptx_narrows_double(const PtxInstruction *instruction);

static inline bool ptx_is_float(PtxType type)
{
    return ptx_types[type].kind == PTX_KIND_FLOAT;
}

static inline PtxClass ptx_class(const PtxInstruction *instruction)
{
    return ptx_opcodes[instruction->opcode].class;
}
