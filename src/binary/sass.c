// The table of machine operations, and the decoding of one instruction. An instruction is 128 bits.
// The low nine name the operation, and the next three the form of its operands. NVIDIA does not
// publish the encoding: the tests compare this decoder with nvdisasm.
#include "binary/sass.h"

#include <string.h>

#define PIPE_NAME(name, text) text,
const char *const machine_pipe_names[PIPE_COUNT] = {MACHINE_PIPES(PIPE_NAME)};

enum { OPERATIONS = 1 << 9, ALWAYS = 7 };
enum { HOPPER = 90, BLACKWELL = 100 };

// clang-format off
static const SassOpcode opcodes[OPERATIONS] = {
    [0x002] = {"MOV", PIPE_INTEGER},                [0x003] = {"P2R", PIPE_INTEGER},
    [0x004] = {"R2P", PIPE_INTEGER},                [0x005] = {"CS2R", PIPE_INTEGER},
    [0x007] = {"SEL", PIPE_INTEGER},                [0x008] = {"FSEL", PIPE_INTEGER},
    [0x009] = {"FMNMX", PIPE_INTEGER},              [0x00a] = {"FSET", PIPE_INTEGER},
    [0x00b] = {"FSETP", PIPE_INTEGER},              [0x00c] = {"ISETP", PIPE_INTEGER},
    [0x010] = {"IADD3", PIPE_INTEGER},              [0x011] = {"LEA", PIPE_INTEGER},
    [0x012] = {"LOP3", PIPE_INTEGER},               [0x013] = {"IABS", PIPE_INTEGER},
    [0x014] = {"VABSDIFF", PIPE_INTEGER},           [0x015] = {"VABSDIFF4", PIPE_INTEGER},
    [0x016] = {"PRMT", PIPE_INTEGER},               [0x017] = {"IMNMX", PIPE_INTEGER},
    [0x019] = {"SHF", PIPE_INTEGER},                [0x01a] = {"SGXT", PIPE_INTEGER},
    [0x01b] = {"BMSK", PIPE_INTEGER},               [0x01c] = {"PLOP3", PIPE_INTEGER},
    [0x038] = {"I2I", PIPE_INTEGER},                [0x039] = {"I2IP", PIPE_INTEGER},
    [0x03e] = {"F2FP", PIPE_INTEGER},               [0x043] = {"F2IP", PIPE_INTEGER},
    [0x045] = {"I2FP", PIPE_INTEGER},               [0x046] = {"VIADDMNMX", PIPE_INTEGER},
    [0x048] = {"VIMNMX", PIPE_INTEGER},
    [0x006] = {"VOTE", PIPE_INTEGER, SASS_VOTE},
    [0x020] = {"FMUL", PIPE_FP32, SASS_PLAIN, 1},   [0x021] = {"FADD", PIPE_FP32, SASS_PLAIN, 1},
    [0x023] = {"FFMA", PIPE_FP32, SASS_PLAIN, 2},   [0x049] = {"FFMA2", PIPE_FP32, SASS_PLAIN, 4},
    [0x024] = {"IMAD", PIPE_MULTIPLY},              [0x026] = {"IDP", PIPE_MULTIPLY},
    [0x025] = {"IMAD", PIPE_MULTIPLY, .is_wide = true},
    [0x027] = {"IMAD", PIPE_MULTIPLY, .is_wide = true},
    [0x036] = {"VIADD", PIPE_MULTIPLY},
    [0x028] = {"DMUL", PIPE_FP64, SASS_PLAIN, 1},   [0x029] = {"DADD", PIPE_FP64, SASS_PLAIN, 1},
    [0x02a] = {"DSETP", PIPE_FP64},
    [0x02b] = {"DFMA", PIPE_FP64, SASS_PLAIN, 2},
    [0x030] = {"HADD2", PIPE_HALF, SASS_PLAIN, 2},  [0x032] = {"HMUL2", PIPE_HALF, SASS_PLAIN, 2},
    [0x031] = {"HFMA2", PIPE_HALF, SASS_PLAIN, 4},  [0x035] = {"HFMA2", PIPE_HALF, SASS_PLAIN, 4},
    [0x033] = {"HSET2", PIPE_HALF},                 [0x034] = {"HSETP2", PIPE_HALF},
    [0x040] = {"HMNMX2", PIPE_HALF},
    [0x037] = {"IMMA", PIPE_TENSOR},                [0x03c] = {"HMMA", PIPE_TENSOR},
    [0x03d] = {"BMMA", PIPE_TENSOR},                [0x03f] = {"DMMA", PIPE_TENSOR},
    [0x07a] = {"QMMA", PIPE_TENSOR},
    [0x100] = {"FLO", PIPE_SPECIAL},                [0x101] = {"BREV", PIPE_SPECIAL},
    [0x102] = {"FCHK", PIPE_SPECIAL},               [0x108] = {"MUFU", PIPE_SPECIAL},
    [0x109] = {"POPC", PIPE_SPECIAL},
    [0x104] = {"F2F", PIPE_CONVERT},                [0x105] = {"F2I", PIPE_CONVERT},
    [0x106] = {"I2F", PIPE_CONVERT},                [0x107] = {"FRND", PIPE_CONVERT},
    [0x110] = {"F2F", PIPE_CONVERT64},              [0x111] = {"F2I", PIPE_CONVERT64},
    [0x112] = {"I2F", PIPE_CONVERT64},              [0x113] = {"FRND", PIPE_CONVERT64},
    [0x180] = {"LD", PIPE_GLOBAL, SASS_LOAD},       [0x181] = {"LDG", PIPE_GLOBAL, SASS_LOAD},
    [0x185] = {"ST", PIPE_GLOBAL, SASS_STORE},      [0x186] = {"STG", PIPE_GLOBAL, SASS_STORE},
    [0x18a] = {"ATOM", PIPE_GLOBAL, SASS_ATOMIC},   [0x18e] = {"RED", PIPE_GLOBAL, SASS_ATOMIC},
    [0x1a2] = {"ATOM", PIPE_GLOBAL, SASS_ATOMIC},   [0x1a3] = {"ATOMG", PIPE_GLOBAL, SASS_ATOMIC},
    [0x1a6] = {"RED", PIPE_GLOBAL, SASS_ATOMIC},   [0x1a8] = {"ATOMG", PIPE_GLOBAL, SASS_ATOMIC},
    [0x18b] = {"ATOM", PIPE_GLOBAL, SASS_SWAP},     [0x1a9] = {"ATOMG", PIPE_GLOBAL, SASS_SWAP},
    [0x1ae] = {"LDGSTS", PIPE_GLOBAL, SASS_COPY},
    [0x17e] = {"LDG", PIPE_GLOBAL, SASS_LOAD},      [0x17f] = {"STG", PIPE_GLOBAL, SASS_STORE},
    [0x183] = {"LDL", PIPE_LOCAL, SASS_LOAD},
    [0x187] = {"STL", PIPE_LOCAL, SASS_STORE},
    [0x184] = {"LDS", PIPE_SHARED, SASS_LOAD},
    [0x188] = {"STS", PIPE_SHARED, SASS_STORE},
    [0x18c] = {"ATOMS", PIPE_SHARED, SASS_ATOMIC},
    [0x18d] = {"ATOMS", PIPE_SHARED, SASS_SWAP},
    [0x03b] = {"LDSM", PIPE_SHARED},                [0x044] = {"STSM", PIPE_SHARED},
    [0x1a7] = {"SYNCS", PIPE_SHARED},               [0x1b1] = {"SYNCS", PIPE_SHARED},
    [0x1b2] = {"SYNCS", PIPE_SHARED},
    [0x03a] = {"MOVM", PIPE_SHUFFLE},               [0x189] = {"SHFL", PIPE_SHUFFLE},
    [0x1a1] = {"MATCH", PIPE_SHUFFLE},              [0x1c4] = {"REDUX", PIPE_SHUFFLE, SASS_VOTE},
    [0x160] = {"TEX", PIPE_TEXTURE},                [0x161] = {"TEX", PIPE_TEXTURE},
    [0x163] = {"TLD4", PIPE_TEXTURE},               [0x164] = {"TLD4", PIPE_TEXTURE},
    [0x166] = {"TLD", PIPE_TEXTURE},                [0x167] = {"TLD", PIPE_TEXTURE},
    [0x16c] = {"TXD", PIPE_TEXTURE},                [0x16d] = {"TXD", PIPE_TEXTURE},
    [0x16f] = {"TXQ", PIPE_TEXTURE},                [0x170] = {"TXQ", PIPE_TEXTURE},
    [0x199] = {"SULD", PIPE_TEXTURE},               [0x19a] = {"SULD", PIPE_TEXTURE},
    [0x19d] = {"SUST", PIPE_TEXTURE},               [0x19e] = {"SUST", PIPE_TEXTURE},
    [0x182] = {"LDC", PIPE_CONSTANT, SASS_LOAD},
    [0x04a] = {"UVIMNMX", PIPE_UNIFORM},            [0x053] = {"UFSETP", PIPE_UNIFORM},
    [0x056] = {"UFMUL", PIPE_UNIFORM},              [0x05a] = {"UI2F", PIPE_UNIFORM},
    [0x082] = {"UMOV", PIPE_UNIFORM},               [0x085] = {"UIMNMX", PIPE_UNIFORM},
    [0x087] = {"USEL", PIPE_UNIFORM},               [0x08c] = {"UISETP", PIPE_UNIFORM},
    [0x090] = {"UIADD3", PIPE_UNIFORM},             [0x091] = {"ULEA", PIPE_UNIFORM},
    [0x092] = {"ULOP3", PIPE_UNIFORM},              [0x096] = {"UPRMT", PIPE_UNIFORM},
    [0x097] = {"UIADD3", PIPE_UNIFORM},             [0x099] = {"USHF", PIPE_UNIFORM},
    [0x09b] = {"UBMSK", PIPE_UNIFORM},              [0x09c] = {"UPLOP3", PIPE_UNIFORM},
    [0x0a4] = {"UIMAD", PIPE_UNIFORM},              [0x0a5] = {"UIMAD", PIPE_UNIFORM},
    [0x0b9] = {"ULDC", PIPE_UNIFORM},               [0x0bd] = {"UFLO", PIPE_UNIFORM},
    [0x0bf] = {"UPOPC", PIPE_UNIFORM},              [0x0ca] = {"R2UR", PIPE_UNIFORM},
    [0x0cc] = {"CREDUX", PIPE_UNIFORM},             [0x1ac] = {"LDCU", PIPE_UNIFORM},
    [0x1c3] = {"S2UR", PIPE_UNIFORM},
    [0x086] = {"VOTEU", PIPE_UNIFORM, SASS_VOTE},
    [0x11d] = {"BAR", PIPE_BARRIER},                [0x192] = {"MEMBAR", PIPE_BARRIER},
    [0x118] = {"NOP", PIPE_CONTROL},                [0x119] = {"S2R", PIPE_CONTROL},
    [0x141] = {"BSYNC", PIPE_CONTROL},              [0x142] = {"BREAK", PIPE_CONTROL},
    [0x145] = {"BSSY", PIPE_CONTROL},               [0x146] = {"YIELD", PIPE_CONTROL},
    [0x148] = {"WARPSYNC", PIPE_CONTROL},           [0x14e] = {"LEPC", PIPE_CONTROL},
    [0x15d] = {"NANOSLEEP", PIPE_CONTROL},
    [0x155] = {"BMOV", PIPE_CONTROL},               [0x156] = {"BMOV", PIPE_CONTROL},
    [0x18f] = {"CCTL", PIPE_CONTROL},
    [0x1aa] = {"QSPC", PIPE_CONTROL},
    [0x02d] = {"PREEXIT", PIPE_CONTROL},            [0x02e] = {"ACQBULK", PIPE_CONTROL},
    [0x11b] = {"ENDCOLLECTIVE", PIPE_CONTROL},      [0x11c] = {"B2R", PIPE_CONTROL},
    [0x1af] = {"LDGDEPBAR", PIPE_CONTROL, SASS_COMMIT},
    [0x11a] = {"DEPBAR", PIPE_CONTROL, SASS_WAIT},
    [0x147] = {"BRA", PIPE_CONTROL, SASS_BRANCH},
    [0x149] = {"BRX", PIPE_CONTROL, SASS_JUMP_TABLE},
    [0x158] = {"BRXU", PIPE_CONTROL, SASS_JUMP_TABLE},
    [0x144] = {"CALL", PIPE_CONTROL, SASS_CALL},
    [0x143] = {"CALL", PIPE_CONTROL, SASS_FAR_CALL},
    [0x150] = {"RET", PIPE_CONTROL, SASS_RETURN},
    [0x14d] = {"EXIT", PIPE_CONTROL, SASS_EXIT},    [0x15c] = {"BPT", PIPE_CONTROL, SASS_EXIT},
};

// How many values the usual operations of 32-bit arithmetic take.
static const uint8_t arities[OPERATIONS] = {
    [0x007] = 2, [0x008] = 2, [0x009] = 2, [0x00b] = 2, [0x00c] = 2, [0x017] = 2, [0x020] = 2,
    [0x021] = 2, [0x030] = 2, [0x032] = 2, [0x036] = 2, [0x048] = 2,
    [0x010] = 3, [0x011] = 3, [0x012] = 3, [0x016] = 3, [0x019] = 3, [0x023] = 3, [0x024] = 3,
    [0x025] = 3, [0x026] = 3, [0x027] = 3, [0x031] = 3, [0x035] = 3, [0x046] = 3,
};
// clang-format on

typedef unsigned __int128 Encoding;
_Static_assert(sizeof(Encoding) == SASS_BYTES, "an instruction is decoded as one integer");

static uint64_t field(Encoding bits, unsigned first, unsigned count)
{
    return (uint64_t)(bits >> first) & ((UINT64_C(1) << count) - 1);
}

static int64_t signed_field(Encoding bits, unsigned first, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return ((int64_t)field(bits, first, count) ^ sign) - sign;
}

static const SassOpcode *find_opcode(Encoding bits, unsigned architecture)
{
    enum { SECOND_HALF_FMA = 0x035, ZERO_REGISTER = 0xff, FIRST_UNIFORM = 0x080, COUNT_LANES = 11 };
    static const SassOpcode wide_add = {"IADD", PIPE_INTEGER};
    static const SassOpcode increment = {"ATOMS", PIPE_SHARED, SASS_INCREMENT};
    static const SassOpcode half_move = {"HFMA2", PIPE_MULTIPLY};
    static const SassOpcode unknown = {NULL, PIPE_INTEGER}, unknown_uniform = {NULL, PIPE_UNIFORM};
    unsigned operation = field(bits, 0, 9);
    const SassOpcode *opcode = &opcodes[operation];
    if (operation == SECOND_HALF_FMA && architecture >= BLACKWELL)
        return &wide_add;
    if (opcode->pipe == PIPE_HALF && opcode->flops == 4 && field(bits, 24, 8) == ZERO_REGISTER)
        return &half_move; // 0 * 0 + c is how ptxas loads a constant when other pipes are busy
    if (opcode->pipe == PIPE_SHARED && opcode->role == SASS_ATOMIC &&
        field(bits, 87, 4) == COUNT_LANES)
        return &increment;
    if (opcode->name)
        return opcode;
    return operation / FIRST_UNIFORM == 1 ? &unknown_uniform : &unknown;
}

static void decode_control_flow(Encoding bits, unsigned architecture, SassInstruction *instruction)
{
    enum { IF_DIVERGED = 2, ON_UNIFORM_PREDICATE = 0x547, WORDS = SASS_BYTES / 4 };
    int64_t words = signed_field(bits, 34, 48);
    if (architecture >= HOPPER)
        words = words * 256 + (int64_t)field(bits, 16, 8);
    instruction->distance = words / WORDS;
    if (instruction->opcode->role != SASS_BRANCH)
        return;
    instruction->only_when_diverged = field(bits, 32, 2) == IF_DIVERGED;
    instruction->is_guarded |= field(bits, 87, 4) != ALWAYS || field(bits, 32, 2) >= IF_DIVERGED ||
                               field(bits, 0, 12) == ON_UNIFORM_PREDICATE;
}

// Where the third value is not a register, the second one's register has its field.
static void decode_sources(Encoding bits, SassInstruction *instruction)
{
    enum { ALL_REGISTERS = 1, OTHER_THIRD = 1 << 2 | 1 << 3 | 1 << 7 };
    unsigned arity = arities[field(bits, 0, 9)], form = field(bits, 9, 3);
    uint8_t *sources = memset(instruction->sources, SASS_NO_REGISTER, SASS_SOURCES);
    if (!arity)
        return;
    sources[0] = field(bits, 24, 8);
    if (form == ALL_REGISTERS)
        sources[1] = field(bits, 32, 8);
    if (arity == SASS_SOURCES)
        sources[OTHER_THIRD >> form & 1 ? 1 : 2] = field(bits, 64, 8);
    instruction->reuses = field(bits, 122, SASS_SOURCES);
}

SassInstruction sass_decode(const void *bytes, unsigned architecture)
{
    enum { WIDEST_LOAD = 0x17e, WIDEST_STORE = 0x17f };
    static const uint8_t widths[8] = {1, 1, 2, 2, 4, 8, 16, 16};
    Encoding bits;
    memcpy(&bits, bytes, sizeof bits);
    SassInstruction instruction = {
        .opcode = find_opcode(bits, architecture),
        .is_guarded = field(bits, 12, 4) != ALWAYS,
        .bytes = widths[field(bits, 73, 3)],
        .offset = (int32_t)signed_field(bits, 40, 24),
        .stall = field(bits, 105, 4),
        .sets = field(bits, 110, 3),
        .frees = field(bits, 113, 3),
        .waits = field(bits, 116, SASS_SCOREBOARDS),
    };
    decode_sources(bits, &instruction);
    if (field(bits, 0, 9) == WIDEST_LOAD || field(bits, 0, 9) == WIDEST_STORE)
        instruction.bytes = 32;
    if (instruction.opcode->role >= SASS_BRANCH)
        decode_control_flow(bits, architecture, &instruction);
    if (instruction.opcode->role == SASS_WAIT) {
        instruction.waits |= 1 << field(bits, 44, 3);
        instruction.outstanding = field(bits, 38, 6);
    }
    return instruction;
}
