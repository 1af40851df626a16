// The table from statuses to codes. errors.def has the words.
#include "standin/cudart/codes.h"

#include "standin/cudart/major.h"
#include "support/bits.h"

// There is no default, so the compiler finds a status that has been left out.
cudaError_t code_of(Status status)
{
    switch (status) {
    case STATUS_OK: return cudaSuccess;
    case STATUS_NOT_READY: return cudaErrorNotReady;
    case STATUS_FORKED: return cudaErrorInitializationError;
    case STATUS_SHUTTING_DOWN: return cudaErrorCudartUnloading;
    case STATUS_IN_HOST_FUNCTION: return cudaErrorNotPermitted;
    case STATUS_BLOCK_OVER_BOUND:
    case STATUS_TOO_MUCH_SHARED:
    case STATUS_BAD_VALUE: return cudaErrorInvalidValue;
    case STATUS_BAD_HANDLE: return cudaErrorInvalidResourceHandle;
    case STATUS_BAD_GPU: return cudaErrorInvalidDevice;
    case STATUS_BAD_PITCH: return cudaErrorInvalidPitchValue;
    case STATUS_BAD_DIRECTION: return cudaErrorInvalidMemcpyDirection;
    case STATUS_BAD_STATE: return cudaErrorIllegalState;
    case STATUS_NOT_FOUND: return cudaErrorInvalidSymbol;
    case STATUS_NOT_ALLOWED: return cudaErrorNotSupported;
    case STATUS_NO_SUCH_LIMIT: return cudaErrorUnsupportedLimit;
    case STATUS_OUT_OF_MEMORY: return cudaErrorMemoryAllocation;
    case STATUS_ALREADY_REGISTERED: return cudaErrorHostMemoryAlreadyRegistered;
    case STATUS_NOT_REGISTERED: return cudaErrorHostMemoryNotRegistered;
    case STATUS_PEER_IS_SELF: return cudaErrorPeerAccessUnsupported;
    case STATUS_PEER_ALREADY_ENABLED: return cudaErrorPeerAccessAlreadyEnabled;
    case STATUS_PEER_NOT_ENABLED: return cudaErrorPeerAccessNotEnabled;
    case STATUS_BAD_GRID:
    case STATUS_BAD_BLOCK:
        return runtime_major >= 13 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    case STATUS_TOO_MANY_REGISTERS: return cudaErrorLaunchOutOfResources;
    case STATUS_TOO_MANY_BLOCKS: return cudaErrorCooperativeLaunchTooLarge;
    case STATUS_ILLEGAL_ADDRESS: return cudaErrorIllegalAddress;
    case STATUS_MISALIGNED_ADDRESS: return cudaErrorMisalignedAddress;
    case STATUS_KERNEL_FAILED: return cudaErrorLaunchFailure;
    case STATUS_ASSERT_FAILED: return cudaErrorAssert;
    case STATUS_KERNEL_HUNG: return cudaErrorLaunchTimeout;
    case STATUS_CAPTURE_FORBIDS: return cudaErrorStreamCaptureUnsupported;
    case STATUS_CAPTURE_INVALIDATED: return cudaErrorStreamCaptureInvalidated;
    case STATUS_CAPTURE_MERGE: return cudaErrorStreamCaptureMerge;
    case STATUS_CAPTURE_UNMATCHED: return cudaErrorStreamCaptureUnmatched;
    case STATUS_CAPTURE_UNJOINED: return cudaErrorStreamCaptureUnjoined;
    case STATUS_CAPTURE_ISOLATION: return cudaErrorStreamCaptureIsolation;
    case STATUS_CAPTURE_IMPLICIT: return cudaErrorStreamCaptureImplicit;
    case STATUS_CAPTURE_WRONG_THREAD: return cudaErrorStreamCaptureWrongThread;
    case STATUS_CAPTURED_MARK: return cudaErrorCapturedEvent;
    }
    return cudaErrorUnknown;
}

#define ERROR(code, name, description) {(cudaError_t)(code), "cudaError" #name, description},
static const CodeWords words[] = {
    {cudaSuccess, "cudaSuccess", "no error"},
#include "standin/cudart/errors.def"
};

CodeWords code_words(cudaError_t code)
{
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].code == code)
            return words[i];
    return (CodeWords){code, "unrecognized error code", "unrecognized error code"};
}

const char *code_name(Status status)
{
    return code_words(code_of(status)).name;
}
