// The vocabulary of PTX. One row defines a word; the enums, the parser and the properties derive
// from it. An opcode is the word before the first dot: in `cp.async.ca`, the rest are modifiers.
#pragma once

// clang-format off

// X(name, spelling, class, meaning)
#define PTX_OPCODES(X) \
    X(ABS,        "abs",        ARITHMETIC, "absolute value") \
    X(ADD,        "add",        ARITHMETIC, "sum") \
    X(ADDC,       "addc",       CARRY,      "sum with the carry flag") \
    X(BFE,        "bfe",        ARITHMETIC, "extract a bit field") \
    X(BFI,        "bfi",        ARITHMETIC, "insert a bit field") \
    X(BFIND,      "bfind",      ARITHMETIC, "highest bit that is not a sign bit") \
    X(BMSK,       "bmsk",       ARITHMETIC, "mask of a bit field") \
    X(BREV,       "brev",       ARITHMETIC, "reverse the bits") \
    X(CLZ,        "clz",        ARITHMETIC, "count leading zeros") \
    X(COPYSIGN,   "copysign",   ARITHMETIC, "one value with another's sign") \
    X(DP2A,       "dp2a",       ARITHMETIC, "dot product of two 16-bit by 8-bit pairs") \
    X(DP4A,       "dp4a",       ARITHMETIC, "dot product of four bytes") \
    X(FMA,        "fma",        ARITHMETIC, "multiply and add, rounded once") \
    X(FNS,        "fns",        ARITHMETIC, "find the n-th set bit") \
    X(MAD,        "mad",        ARITHMETIC, "multiply and add") \
    X(MAD24,      "mad24",      ARITHMETIC, "multiply 24-bit integers and add") \
    X(MADC,       "madc",       CARRY,      "multiply and add with the carry flag") \
    X(MAX,        "max",        ARITHMETIC, "the larger") \
    X(MIN,        "min",        ARITHMETIC, "the smaller") \
    X(MUL,        "mul",        ARITHMETIC, "product") \
    X(MUL24,      "mul24",      ARITHMETIC, "product of 24-bit integers") \
    X(NEG,        "neg",        ARITHMETIC, "negate") \
    X(POPC,       "popc",       ARITHMETIC, "count set bits") \
    X(SAD,        "sad",        ARITHMETIC, "add an absolute difference") \
    X(SUB,        "sub",        ARITHMETIC, "difference") \
    X(SUBC,       "subc",       CARRY,      "difference with the borrow flag") \
    X(SZEXT,      "szext",      ARITHMETIC, "extend the low bits") \
    X(COS,        "cos",        MATH,       "approximate cosine") \
    X(DIV,        "div",        MATH,       "quotient") \
    X(EX2,        "ex2",        MATH,       "approximate power of two") \
    X(LG2,        "lg2",        MATH,       "approximate base-2 logarithm") \
    X(RCP,        "rcp",        MATH,       "reciprocal") \
    X(REM,        "rem",        MATH,       "remainder") \
    X(RSQRT,      "rsqrt",      MATH,       "approximate reciprocal square root") \
    X(SIN,        "sin",        MATH,       "approximate sine") \
    X(SQRT,       "sqrt",       MATH,       "square root") \
    X(TANH,       "tanh",       MATH,       "approximate hyperbolic tangent") \
    X(AND,        "and",        LOGIC,      "bitwise and") \
    X(CNOT,       "cnot",       LOGIC,      "one if zero, else zero") \
    X(LOP3,       "lop3",       LOGIC,      "any bitwise function of three inputs") \
    X(NOT,        "not",        LOGIC,      "flip every bit") \
    X(OR,         "or",         LOGIC,      "bitwise or") \
    X(PRMT,       "prmt",       LOGIC,      "pick four bytes of eight") \
    X(SHF,        "shf",        LOGIC,      "shift across two words") \
    X(SHL,        "shl",        LOGIC,      "shift left") \
    X(SHR,        "shr",        LOGIC,      "shift right") \
    X(XOR,        "xor",        LOGIC,      "bitwise exclusive or") \
    X(ISSPACEP,   "isspacep",   COMPARE,    "whether a generic address is in a state space") \
    X(SELP,       "selp",       COMPARE,    "select by a predicate") \
    X(SET,        "set",        COMPARE,    "compare, giving a number") \
    X(SETP,       "setp",       COMPARE,    "compare, giving a predicate") \
    X(SLCT,       "slct",       COMPARE,    "select by a sign") \
    X(TESTP,      "testp",      COMPARE,    "classify a float") \
    X(CVT,        "cvt",        CONVERT,    "convert between types") \
    X(CVTA,       "cvta",       MOVE,       "convert to or from a generic address") \
    X(MOV,        "mov",        MOVE,       "copy, pack or unpack") \
    X(CREATEPOLICY, "createpolicy", MOVE,   "make a cache eviction policy") \
    X(VABSDIFF,   "vabsdiff",   VIDEO,      "absolute difference of parts of words") \
    X(VABSDIFF2,  "vabsdiff2",  VIDEO,      "absolute differences of half-words") \
    X(VABSDIFF4,  "vabsdiff4",  VIDEO,      "absolute differences of bytes") \
    X(VADD,       "vadd",       VIDEO,      "sum of parts of words") \
    X(VADD2,      "vadd2",      VIDEO,      "sums of half-words") \
    X(VADD4,      "vadd4",      VIDEO,      "sums of bytes") \
    X(VAVRG2,     "vavrg2",     VIDEO,      "averages of half-words") \
    X(VAVRG4,     "vavrg4",     VIDEO,      "averages of bytes") \
    X(VMAD,       "vmad",       VIDEO,      "multiply parts of words and add") \
    X(VMAX,       "vmax",       VIDEO,      "the larger of parts of words") \
    X(VMAX2,      "vmax2",      VIDEO,      "the larger half-words") \
    X(VMAX4,      "vmax4",      VIDEO,      "the larger bytes") \
    X(VMIN,       "vmin",       VIDEO,      "the smaller of parts of words") \
    X(VMIN2,      "vmin2",      VIDEO,      "the smaller half-words") \
    X(VMIN4,      "vmin4",      VIDEO,      "the smaller bytes") \
    X(VSET,       "vset",       VIDEO,      "compare parts of words") \
    X(VSET2,      "vset2",      VIDEO,      "compare half-words") \
    X(VSET4,      "vset4",      VIDEO,      "compare bytes") \
    X(VSHL,       "vshl",       VIDEO,      "shift part of a word left") \
    X(VSHR,       "vshr",       VIDEO,      "shift part of a word right") \
    X(VSUB,       "vsub",       VIDEO,      "difference of parts of words") \
    X(VSUB2,      "vsub2",      VIDEO,      "differences of half-words") \
    X(VSUB4,      "vsub4",      VIDEO,      "differences of bytes") \
    X(ATOM,       "atom",       MEMORY,     "update memory atomically, giving the old value") \
    X(CP,         "cp",         MEMORY,     "copy asynchronously to shared memory") \
    X(LD,         "ld",         MEMORY,     "load") \
    X(LDMATRIX,   "ldmatrix",   MEMORY,     "load 8x8 matrices from shared memory") \
    X(LDU,        "ldu",        MEMORY,     "load from an address that the warp shares") \
    X(MBARRIER,   "mbarrier",   MEMORY,     "use a barrier object in shared memory") \
    X(RED,        "red",        MEMORY,     "update memory atomically") \
    X(ST,         "st",         MEMORY,     "store") \
    X(STMATRIX,   "stmatrix",   MEMORY,     "store 8x8 matrices to shared memory") \
    X(ALLOCA,     "alloca",     STACK,      "take room on the stack") \
    X(STACKRESTORE, "stackrestore", STACK,  "set the stack pointer") \
    X(STACKSAVE,  "stacksave",  STACK,      "read the stack pointer") \
    X(SULD,       "suld",       TEXTURE,    "load from a surface") \
    X(SUQ,        "suq",        TEXTURE,    "ask about a surface") \
    X(SURED,      "sured",      TEXTURE,    "update a surface atomically") \
    X(SUST,       "sust",       TEXTURE,    "store to a surface") \
    X(TEX,        "tex",        TEXTURE,    "sample a texture") \
    X(TLD4,       "tld4",       TEXTURE,    "gather the four texels of a sample") \
    X(TXQ,        "txq",        TEXTURE,    "ask about a texture") \
    X(MMA,        "mma",        MATRIX,     "multiply and add matrices held by the warp") \
    X(MOVMATRIX,  "movmatrix",  MATRIX,     "transpose an 8x8 matrix held by the warp") \
    X(WMMA,       "wmma",       MATRIX,     "load, store or multiply matrix fragments") \
    X(ACTIVEMASK, "activemask", WARP,       "the lanes running together") \
    X(ELECT,      "elect",      WARP,       "choose one lane") \
    X(MATCH,      "match",      WARP,       "the lanes that hold the same value") \
    X(REDUX,      "redux",      WARP,       "reduce over lanes") \
    X(SHFL,       "shfl",       WARP,       "read another lane's register") \
    X(VOTE,       "vote",       WARP,       "combine a predicate over lanes") \
    X(BAR,        "bar",        BARRIER,    "wait for the block or the warp") \
    X(BARRIER,    "barrier",    BARRIER,    "wait for the block, from any branch") \
    X(FENCE,      "fence",      FENCE,      "order memory accesses") \
    X(MEMBAR,     "membar",     FENCE,      "order memory accesses") \
    X(APPLYPRIORITY, "applypriority", HINT, "change a cache line's priority") \
    X(DISCARD,    "discard",    HINT,       "drop a cache line") \
    X(GRIDDEPCONTROL, "griddepcontrol", HINT, "overlap with a neighbouring launch") \
    X(NANOSLEEP,  "nanosleep",  HINT,       "let other warps run") \
    X(PMEVENT,    "pmevent",    HINT,       "signal the profiler") \
    X(PREFETCH,   "prefetch",   HINT,       "bring a line into a cache") \
    X(PREFETCHU,  "prefetchu",  HINT,       "bring a line into the uniform cache") \
    X(SETMAXNREG, "setmaxnreg", HINT,       "trade registers between warps") \
    X(BRA,        "bra",        CONTROL,    "jump") \
    X(BRKPT,      "brkpt",      CONTROL,    "stop for a debugger") \
    X(BRX,        "brx",        CONTROL,    "jump through a table") \
    X(CALL,       "call",       CONTROL,    "call a function") \
    X(EXIT,       "exit",       CONTROL,    "end the thread") \
    X(RET,        "ret",        CONTROL,    "return") \
    X(TRAP,       "trap",       CONTROL,    "abort the launch") \
    X(CLUSTERLAUNCHCONTROL, "clusterlaunchcontrol", REFUSED, "thread block clusters") \
    X(GETCTARANK, "getctarank", REFUSED,    "thread block clusters") \
    X(MAPA,       "mapa",       REFUSED,    "thread block clusters") \
    X(MULTIMEM,   "multimem",   REFUSED,    "multicast memory") \
    X(TCGEN05,    "tcgen05",    REFUSED,    "fifth-generation tensor cores") \
    X(TENSORMAP,  "tensormap",  REFUSED,    "tensor copies") \
    X(WGMMA,      "wgmma",      REFUSED,    "warpgroup matrix products") \
    X(UNKNOWN,    "",           REFUSED,    "an unknown opcode, modifier or operand")

// X(name, spelling, bits, kind)
#define PTX_TYPES(X) \
    X(NONE, "", 0, BITS)            X(PRED, "pred", 1, BITS)        X(B1, "b1", 1, BITS) \
    X(B8, "b8", 8, BITS)            X(B16, "b16", 16, BITS)         X(B32, "b32", 32, BITS) \
    X(B64, "b64", 64, BITS)         X(B128, "b128", 128, BITS) \
    X(U2, "u2", 2, UNSIGNED)        X(U4, "u4", 4, UNSIGNED)        X(U8, "u8", 8, UNSIGNED) \
    X(U16, "u16", 16, UNSIGNED)     X(U32, "u32", 32, UNSIGNED)     X(U64, "u64", 64, UNSIGNED) \
    X(S2, "s2", 2, SIGNED)          X(S4, "s4", 4, SIGNED)          X(S8, "s8", 8, SIGNED) \
    X(S16, "s16", 16, SIGNED)       X(S32, "s32", 32, SIGNED)       X(S64, "s64", 64, SIGNED) \
    X(U16X2, "u16x2", 32, UNSIGNED) X(S16X2, "s16x2", 32, SIGNED) \
    X(F16, "f16", 16, FLOAT)        X(F16X2, "f16x2", 32, FLOAT)    X(BF16, "bf16", 16, FLOAT) \
    X(BF16X2, "bf16x2", 32, FLOAT)  X(TF32, "tf32", 32, FLOAT)      X(F32, "f32", 32, FLOAT) \
    X(F32X2, "f32x2", 64, FLOAT)    X(F64, "f64", 64, FLOAT) \
    X(E4M3, "e4m3", 8, FLOAT)       X(E4M3X2, "e4m3x2", 16, FLOAT) \
    X(E5M2, "e5m2", 8, FLOAT)       X(E5M2X2, "e5m2x2", 16, FLOAT) \
    X(E2M1X2, "e2m1x2", 8, FLOAT)   X(E2M3X2, "e2m3x2", 16, FLOAT) \
    X(E3M2X2, "e3m2x2", 16, FLOAT)  X(UE8M0X2, "ue8m0x2", 16, FLOAT)

// X(name, spelling). Vector sizes, matrix shapes, types and state spaces are not modifiers, and
// hints such as .L1::evict_last and .L2::128B are dropped.
#define PTX_MODIFIERS(X) \
    X(NONE, "") \
    /* rounding and range */ \
    X(RN, "rn") X(RZ, "rz") X(RM, "rm") X(RP, "rp") X(RNA, "rna") X(RNI, "rni") X(RZI, "rzi") \
    X(RMI, "rmi") X(RPI, "rpi") X(FTZ, "ftz") X(NOFTZ, "noftz") X(SAT, "sat") X(RELU, "relu") \
    X(SATFINITE, "satfinite") X(APPROX, "approx") X(FULL, "full") X(KEEP_NAN, "NaN") \
    X(XORSIGN, "xorsign") X(ABS, "abs") X(OOB, "oob") X(PACK, "pack") \
    /* integers and bits */ \
    X(LO, "lo") X(HI, "hi") X(WIDE, "wide") X(CC, "cc") X(SHIFTAMT, "shiftamt") X(L, "l") \
    X(R, "r") X(CLAMP, "clamp") X(WRAP, "wrap") X(F4E, "f4e") X(B4E, "b4e") X(RC8, "rc8") \
    X(ECL, "ecl") X(ECR, "ecr") X(RC16, "rc16") X(PO, "po") X(SHR7, "shr7") X(SHR15, "shr15") \
    /* comparisons */ \
    X(EQ, "eq") X(NE, "ne") X(LT, "lt") X(LE, "le") X(GT, "gt") X(GE, "ge") X(LS, "ls") \
    X(HS, "hs") X(EQU, "equ") X(NEU, "neu") X(LTU, "ltu") X(LEU, "leu") X(GTU, "gtu") \
    X(GEU, "geu") X(NUM, "num") X(NAN, "nan") X(FINITE, "finite") X(INFINITE, "infinite") \
    X(NUMBER, "number") X(NOTANUMBER, "notanumber") X(NORMAL, "normal") X(SUBNORMAL, "subnormal") \
    /* operations of atomics, reductions and predicates */ \
    X(AND, "and") X(OR, "or") X(XOR, "xor") X(ADD, "add") X(INC, "inc") X(DEC, "dec") \
    X(MIN, "min") X(MAX, "max") X(EXCH, "exch") X(CAS, "cas") X(POPC, "popc") \
    /* ordering and scope */ \
    X(WEAK, "weak") X(VOLATILE, "volatile") X(RELAXED, "relaxed") X(ACQUIRE, "acquire") \
    X(RELEASE, "release") X(ACQ_REL, "acq_rel") X(SC, "sc") X(MMIO, "mmio") X(CTA, "cta") \
    X(CLUSTER, "cluster") X(GPU, "gpu") X(GL, "gl") X(SYS, "sys") X(PROXY, "proxy") \
    X(ALIAS, "alias") X(MBARRIER_INIT, "mbarrier_init") \
    /* caching */ \
    X(CA, "ca") X(CG, "cg") X(CS, "cs") X(LU, "lu") X(CV, "cv") X(WB, "wb") X(WT, "wt") \
    X(NC, "nc") X(L1, "L1") X(L2, "L2") X(CACHE_HINT, "L2::cache_hint") X(TO, "to") \
    X(FRACTIONAL, "fractional") X(RANGE, "range") X(CVT, "cvt") \
    /* warps and barriers */ \
    X(SYNC, "sync") X(ALIGNED, "aligned") X(UNI, "uni") X(UP, "up") X(DOWN, "down") \
    X(BFLY, "bfly") X(IDX, "idx") X(ALL, "all") X(ANY, "any") X(BALLOT, "ballot") X(WARP, "warp") \
    X(ARRIVE, "arrive") X(RED, "red") X(WAIT, "wait") X(LAUNCH_DEPENDENTS, "launch_dependents") \
    X(MASK, "mask") \
    /* asynchronous copies and barrier objects */ \
    X(ASYNC, "async") X(BULK, "bulk") X(TENSOR, "tensor") X(REDUCE, "reduce") \
    X(COMMIT_GROUP, "commit_group") X(WAIT_GROUP, "wait_group") X(WAIT_ALL, "wait_all") \
    X(BULK_GROUP, "bulk_group") X(READ, "read") X(MBARRIER, "mbarrier") X(NOINC, "noinc") \
    X(MBARRIER_BYTES, "mbarrier::complete_tx::bytes") X(INIT, "init") X(INVAL, "inval") \
    X(ARRIVE_DROP, "arrive_drop") X(NO_COMPLETE, "noComplete") X(EXPECT_TX, "expect_tx") \
    X(COMPLETE_TX, "complete_tx") X(TEST_WAIT, "test_wait") X(TRY_WAIT, "try_wait") \
    X(PARITY, "parity") X(PENDING_COUNT, "pending_count") \
    /* matrices */ \
    X(LOAD, "load") X(STORE, "store") X(MMA, "mma") X(A, "a") X(B, "b") X(C, "c") X(D, "d") \
    X(ROW, "row") X(COL, "col") X(X1, "x1") X(X2, "x2") X(X4, "x4") X(TRANS, "trans") X(SP, "sp") \
    /* textures and surfaces */ \
    X(1D, "1d") X(2D, "2d") X(3D, "3d") X(A1D, "a1d") X(A2D, "a2d") X(CUBE, "cube") \
    X(ACUBE, "acube") X(BASE, "base") X(LEVEL, "level") X(GRAD, "grad") X(G, "g") X(P, "p") \
    X(TRAP, "trap") X(ZERO, "zero") X(WIDTH, "width") X(HEIGHT, "height") X(DEPTH, "depth") \
    X(ARRAY_SIZE, "array_size") X(NUM_MIPMAP_LEVELS, "num_mipmap_levels")

// X(name, spelling): the special registers. The x, y and z of each are consecutive.
#define PTX_SPECIALS_XYZ(X, name, spelling) \
    X(name##_X, spelling ".x") X(name##_Y, spelling ".y") X(name##_Z, spelling ".z")
#define PTX_SPECIALS(X) \
    PTX_SPECIALS_XYZ(X, TID, "%tid") PTX_SPECIALS_XYZ(X, NTID, "%ntid") \
    PTX_SPECIALS_XYZ(X, CTAID, "%ctaid") PTX_SPECIALS_XYZ(X, NCTAID, "%nctaid") \
    X(LANEID, "%laneid") X(WARPID, "%warpid") X(NWARPID, "%nwarpid") X(SMID, "%smid") \
    X(NSMID, "%nsmid") X(GRIDID, "%gridid") X(LANEMASK_EQ, "%lanemask_eq") \
    X(LANEMASK_LE, "%lanemask_le") X(LANEMASK_LT, "%lanemask_lt") X(LANEMASK_GE, "%lanemask_ge") \
    X(LANEMASK_GT, "%lanemask_gt") X(CLOCK, "%clock") X(CLOCK_HI, "%clock_hi") \
    X(CLOCK64, "%clock64") X(GLOBALTIMER, "%globaltimer") X(GLOBALTIMER_LO, "%globaltimer_lo") \
    X(GLOBALTIMER_HI, "%globaltimer_hi") X(ENVREG1, "%envreg1") X(ENVREG2, "%envreg2") \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size") X(TOTAL_SMEM_SIZE, "%total_smem_size") \
    X(RESERVED_SMEM_OFFSET_1, "%reserved_smem_offset_1")

// clang-format on
