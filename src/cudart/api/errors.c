// The last error, and the names and descriptions that programs print.
#include "cudart/runtime.h"

// Every code that the stand-in returns, and those that libraries return in its name.
#define ERRORS(X)                                                                                 \
    X(InvalidValue, "invalid argument")                                                           \
    X(MemoryAllocation, "out of memory")                                                          \
    X(InitializationError, "initialization error")                                                \
    X(CudartUnloading, "driver shutting down")                                                    \
    X(InvalidConfiguration, "invalid configuration argument")                                     \
    X(InvalidPitchValue, "invalid pitch argument")                                                \
    X(InvalidSymbol, "invalid device symbol")                                                     \
    X(InvalidDevicePointer, "invalid device pointer")                                             \
    X(InvalidChannelDescriptor, "invalid channel descriptor")                                     \
    X(InvalidMemcpyDirection, "invalid copy direction for memcpy")                                \
    X(InvalidFilterSetting, "linear filtering not supported for non-float type")                  \
    X(InvalidNormSetting, "read as normalized float not supported for data type")                 \
    X(InsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version")         \
    X(MissingConfiguration, "__global__ function call is not configured")                         \
    X(InvalidDeviceFunction, "invalid device function")                                           \
    X(NoDevice, "no CUDA-capable device is detected")                                             \
    X(InvalidDevice, "invalid device ordinal")                                                    \
    X(NoKernelImageForDevice, "no kernel image is available for execution on the device")         \
    X(UnsupportedLimit, "limit is not supported on this architecture")                            \
    X(InvalidResourceHandle, "invalid resource handle")                                           \
    X(IllegalState, "the operation cannot be performed in the present state")                     \
    X(NotReady, "device not ready")                                                               \
    X(IllegalAddress, "an illegal memory access was encountered")                                 \
    X(LaunchOutOfResources, "too many resources requested for launch")                            \
    X(LaunchTimeout, "the launch timed out and was terminated")                                   \
    X(PeerAccessAlreadyEnabled, "peer access is already enabled")                                 \
    X(PeerAccessNotEnabled, "peer access has not been enabled")                                   \
    X(Assert, "device-side assert triggered")                                                     \
    X(HostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped") \
    X(HostMemoryNotRegistered, "pointer does not correspond to a registered memory region")       \
    X(IllegalInstruction, "an illegal instruction was encountered")                               \
    X(MisalignedAddress, "misaligned address")                                                    \
    X(LaunchFailure, "unspecified launch failure")                                                \
    X(CooperativeLaunchTooLarge, "too many blocks in cooperative launch")                         \
    X(NotPermitted, "operation not permitted")                                                    \
    X(NotSupported, "operation not supported")                                                    \
    X(StreamCaptureUnsupported, "operation not permitted when stream is capturing")               \
    X(StreamCaptureInvalidated, "operation failed due to a previous error during capture")        \
    X(StreamCaptureMerge, "operation would result in a merge of separate capture sequences")      \
    X(StreamCaptureUnmatched, "capture was not ended in the same stream as it began")             \
    X(StreamCaptureUnjoined, "capturing stream has unjoined work")                                \
    X(StreamCaptureIsolation, "dependency created on uncaptured work in another stream")          \
    X(StreamCaptureImplicit,                                                                      \
      "operation would make the legacy stream depend on a capturing blocking stream")             \
    X(CapturedEvent, "operation not permitted on an event last recorded in a capturing stream")   \
    X(StreamCaptureWrongThread,                                                                   \
      "attempt to terminate a thread-local capture sequence from another thread")                 \
    X(GraphExecUpdateFailure, "the graph update was not performed because it included changes "   \
                              "which violated constraints specific to instantiated graph update") \
    X(Unknown, "unknown error")

typedef struct ErrorText {
    cudaError_t code;
    const char *name, *description;
} ErrorText;

#define ERROR_ROW(name, description) {cudaError##name, "cudaError" #name, description},
static const ErrorText texts[] = {{cudaSuccess, "cudaSuccess", "no error"}, ERRORS(ERROR_ROW)};

static ErrorText text_of(cudaError_t code)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].code == code)
            return texts[i];
    return (ErrorText){code, "unrecognized error code", "unrecognized error code"};
}

EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    return text_of(error).name;
}

EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return text_of(error).description;
}

EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return caller.last_error;
}

// This clears a fault too, but the next call that needs the device returns it again.
EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t last = caller.last_error;
    caller.last_error = cudaSuccess;
    return last;
}
