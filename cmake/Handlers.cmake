# Compiles the vector handlers and the counting of accesses once for each instruction set; exec/path.c picks one.
file(GLOB handler_sources CONFIGURE_DEPENDS src/exec/isa/*.c src/observe/counting/isa/*.c)

function(add_handlers isa)
    add_library(warplint_${isa} OBJECT ${handler_sources})
    list(TRANSFORM ARGN PREPEND " " OUTPUT_VARIABLE flags)
    list(JOIN flags "" flags)
    target_compile_definitions(warplint_${isa} PRIVATE ISA=${isa} ISA_FLAGS="${flags}")
    # A slot is read as floats and as integers, and no handler looks at floating-point flags.
    target_compile_options(warplint_${isa} PRIVATE -fno-strict-aliasing -fno-trapping-math ${ARGN})
    if(NOT WARPLINT_SANITIZE)
        target_compile_options(warplint_${isa} PRIVATE -O3 -fno-stack-protector)
    endif()
    target_sources(warplint_core PRIVATE $<TARGET_OBJECTS:warplint_${isa}>)
endfunction()

add_handlers(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -mpopcnt)
    add_handlers(avx2 ${avx2})
    add_handlers(avx512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512)
endif()

# These files have loops over lanes. They pick their instruction set themselves, but need -O3 as
# much as the handlers do.
if(NOT WARPLINT_SANITIZE)
    set_source_files_properties(src/device/access.c src/exec/access.c PROPERTIES COMPILE_OPTIONS -O3)
endif()
