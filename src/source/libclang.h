// The part of libclang's C interface that we call. That interface is stable, so declaring it here
// lets warplint be built on a machine without libclang, and use one that is installed later.
#pragma once

#include "support/error.h"

#include <stddef.h>

typedef struct ClangString {
    const void *data;
    unsigned flags;
} ClangString;

typedef struct ClangCursor {
    int kind, extra;
    const void *data[3];
} ClangCursor;

typedef struct ClangType {
    int kind;
    void *data[2];
} ClangType;

typedef struct ClangLocation {
    const void *data[2];
    unsigned encoded;
} ClangLocation;

typedef struct ClangRange {
    const void *data[2];
    unsigned start, end;
} ClangRange;

typedef struct ClangRanges {
    unsigned count;
    ClangRange *items;
} ClangRanges;

typedef struct ClangToken {
    unsigned words[4];
    void *data;
} ClangToken;

typedef int ClangVisitor(ClangCursor cursor, ClangCursor parent, void *context);
typedef void ClangLocator(ClangLocation location, void **file, unsigned *line, unsigned *column,
                          unsigned *offset);

enum {
    CLANG_VISIT_NEXT = 1,
    CLANG_RECORD_PREPROCESSING = 1,
    CLANG_KEEP_GOING = 0x200,
    CLANG_SKIP_SYSTEM_BODIES = 0x10,
    CLANG_TOKEN_COMMENT = 4,
    CLANG_VALUE_INTEGER = 1,
    CLANG_VALUE_FLOAT = 2,
    CLANG_SEVERITY_ERROR = 3,
    CLANG_LINKAGE_EXTERNAL = 4,
};

// X(name after "clang_", result, parameters)
#define CLANG_FUNCTIONS(X)                                                                         \
    X(createIndex, void *, (int, int))                                                             \
    X(disposeIndex, void, (void *))                                                                \
    X(parseTranslationUnit, void *,                                                                \
      (void *, const char *, const char *const *, int, void *, unsigned, unsigned))                \
    X(IndexAction_create, void *, (void *))                                                        \
    X(IndexAction_dispose, void, (void *))                                                         \
    X(indexSourceFile, int,                                                                        \
      (void *, void *, void *, unsigned, unsigned, const char *, const char *const *, int, void *, \
       unsigned, void **, unsigned))                                                               \
    X(disposeTranslationUnit, void, (void *))                                                      \
    X(getClangVersion, ClangString, (void))                                                        \
    X(getCString, const char *, (ClangString))                                                     \
    X(disposeString, void, (ClangString))                                                          \
    X(getNumDiagnostics, unsigned, (void *))                                                       \
    X(getDiagnostic, void *, (void *, unsigned))                                                   \
    X(getDiagnosticSeverity, int, (void *))                                                        \
    X(formatDiagnostic, ClangString, (void *, unsigned))                                           \
    X(disposeDiagnostic, void, (void *))                                                           \
    X(getDiagnosticLocation, ClangLocation, (void *))                                              \
    X(getAllSkippedRanges, ClangRanges *, (void *))                                                \
    X(disposeSourceRangeList, void, (ClangRanges *))                                               \
    X(getFileName, ClangString, (void *))                                                          \
    X(getFileContents, const char *, (void *, void *, size_t *))                                   \
    X(getLocationForOffset, ClangLocation, (void *, void *, unsigned))                             \
    X(getFileLocation, void, (ClangLocation, void **, unsigned *, unsigned *, unsigned *))         \
    X(getSpellingLocation, void, (ClangLocation, void **, unsigned *, unsigned *, unsigned *))     \
    X(Location_isInSystemHeader, int, (ClangLocation))                                             \
    X(getRange, ClangRange, (ClangLocation, ClangLocation))                                        \
    X(getRangeStart, ClangLocation, (ClangRange))                                                  \
    X(getRangeEnd, ClangLocation, (ClangRange))                                                    \
    X(tokenize, void, (void *, ClangRange, ClangToken **, unsigned *))                             \
    X(disposeTokens, void, (void *, ClangToken *, unsigned))                                       \
    X(getTokenKind, int, (ClangToken))                                                             \
    X(getTokenExtent, ClangRange, (void *, ClangToken))                                            \
    X(getTranslationUnitCursor, ClangCursor, (void *))                                             \
    X(visitChildren, unsigned, (ClangCursor, ClangVisitor *, void *))                              \
    X(getCursorSpelling, ClangString, (ClangCursor))                                               \
    X(getCursorLocation, ClangLocation, (ClangCursor))                                             \
    X(getCursorExtent, ClangRange, (ClangCursor))                                                  \
    X(getCursorType, ClangType, (ClangCursor))                                                     \
    X(getCursorReferenced, ClangCursor, (ClangCursor))                                             \
    X(getCursorDefinition, ClangCursor, (ClangCursor))                                             \
    X(getCursorUSR, ClangString, (ClangCursor))                                                    \
    X(getCursorLinkage, int, (ClangCursor))                                                        \
    X(CXXMethod_isVirtual, unsigned, (ClangCursor))                                                \
    X(Cursor_hasVarDeclGlobalStorage, int, (ClangCursor))                                          \
    X(Cursor_isNull, int, (ClangCursor))                                                           \
    X(Cursor_getMangling, ClangString, (ClangCursor))                                              \
    X(Cursor_getVarDeclInitializer, ClangCursor, (ClangCursor))                                    \
    X(isExpression, unsigned, (int))                                                               \
    X(getCursorBinaryOperatorKind, int, (ClangCursor))                                             \
    X(getBinaryOperatorKindSpelling, ClangString, (int))                                           \
    X(getCursorUnaryOperatorKind, int, (ClangCursor))                                              \
    X(getUnaryOperatorKindSpelling, ClangString, (int))                                            \
    X(Cursor_Evaluate, void *, (ClangCursor))                                                      \
    X(EvalResult_getKind, int, (void *))                                                           \
    X(EvalResult_getAsLongLong, long long, (void *))                                               \
    X(EvalResult_getAsDouble, double, (void *))                                                    \
    X(EvalResult_dispose, void, (void *))                                                          \
    X(getTypeSpelling, ClangString, (ClangType))                                                   \
    X(getCanonicalType, ClangType, (ClangType))                                                    \
    X(getPointeeType, ClangType, (ClangType))                                                      \
    X(getArrayElementType, ClangType, (ClangType))                                                 \
    X(isConstQualifiedType, unsigned, (ClangType))                                                 \
    X(getArraySize, long long, (ClangType))                                                        \
    X(getResultType, ClangType, (ClangType))                                                       \
    X(isVolatileQualifiedType, unsigned, (ClangType))                                              \
    X(isRestrictQualifiedType, unsigned, (ClangType))                                              \
    X(Type_getSizeOf, long long, (ClangType))

#define CLANG_MEMBER(name, result, parameters) result(*name) parameters;

typedef struct Clang {
    CLANG_FUNCTIONS(CLANG_MEMBER)
    char resources[4096]; // the folder that holds the compiler's own headers
} Clang;

// Loads it once. The error says what to install.
const Clang *libclang_load(Error *error);
