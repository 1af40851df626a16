// The plain meaning of instructions: the contract between semantics/ and the rest of the executor.
//
// The executor itself does control flow, barriers, fences, hints, cvta, and what transfer.h lists.
// For anything else it gathers the operands into rows of 32 lanes, calls `run`, and writes back the
// results of the active lanes. Vector handlers for common forms must agree with these bit for bit.
#pragma once

#include "exec/exec.h"

typedef uint64_t LaneRow[WARP_SIZE];

typedef struct SemanticCall {
    const PtxInstruction *instruction;
    const void *form; // what semantic_choose prepared
    LaneMask mask;    // never empty
    // A row for each operand after the results, valid in all 32 lanes. A register is zero-extended
    // from its declared size, but a literal has all 64 bits, so narrow a value before using it.
    // A predicate is 0 or 1, with any ! applied. An address has its offset added.
    const LaneRow *sources;
    // A row for each result, sinks too. It is cut to the register's size, which may exceed the
    // instruction's type: sign-extend a signed result of cvt.
    LaneRow *results;
    LaneMask *carry; // the warp's carry flags, a bit a lane
    struct Warp *warp;
} SemanticCall;

typedef struct Semantic {
    bool (*run)(SemanticCall *call); // false after semantic_fail, or a failed semantic_access
    const void *form;
    // Lanes to wait for before it runs: none, all that have not exited, or a source's mask.
    enum { SEMANTIC_ALONE, SEMANTIC_WHOLE_WARP, SEMANTIC_MEMBERS } waits;
    unsigned members; // which source holds that mask
} Semantic;

// Chooses an instruction's meaning, and checks its operands, since PTX may be malformed. False if
// the form is not supported, with a reason such as "there is no support for tensor copies".
bool semantic_choose(Arena *arena, const PtxInstruction *instruction, Semantic *semantic,
                     Error *error);
// Chooses the meaning of a call to a function that is only declared, such as vprintf or malloc. The
// sources are its arguments, and the one result is its return value.
bool semantic_choose_builtin(const PtxFunction *callee, Semantic *semantic, Error *error);

// ---- What the executor offers a meaning while it runs

// Checks bounds and alignment, tells the observers, and gives each lane in `mask` its host bytes.
// `space` may be generic. A width that is a power of two up to 32 must divide the address.
bool semantic_access(SemanticCall *call, PtxSpace space, AccessKind kind, unsigned width,
                     const LaneRow addresses, LaneMask mask, void *pointers[WARP_SIZE]);
// Host bytes for one lane, neither counted nor aligned; null if out of bounds. `*available` gets
// how many may be used.
void *semantic_peek(SemanticCall *call, unsigned lane, PtxSpace space, uint64_t address,
                    uint64_t *available);
// Ends the launch, and returns false.
__attribute__((format(printf, 4, 5))) bool
semantic_fail(SemanticCall *call, unsigned lane, ExecStatus status, const char *format, ...);
// Says that an atomic has changed memory, so that a loop around it has done more than poll.
void semantic_note_change(SemanticCall *call);
void semantic_print(SemanticCall *call, const char *text, size_t size);
Memory *semantic_memory(const SemanticCall *call);

// Whether any observer wants copies or barrier objects. If none does, the reports may be left out.
bool semantic_is_observed(const SemanticCall *call);
// Each of these reports one thread's event. The executor fills in the warp and the instruction, a
// copy's group, and a barrier object's ordering and scope.
void semantic_report_copy(SemanticCall *call, ExecAsyncCopy copy);
void semantic_report_commit(SemanticCall *call, unsigned lane, ExecCompletion completion);
// The thread waits for all its groups but the latest `pending`.
void semantic_report_wait(SemanticCall *call, unsigned lane, ExecCompletion completion,
                          uint32_t pending);
void semantic_report_mbarrier(SemanticCall *call, ExecMbarrier use);
