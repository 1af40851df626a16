# Language level, warnings and sanitizers, for every target.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(src include)
add_compile_definitions(_GNU_SOURCE WARPLINT_VERSION="${PROJECT_VERSION}")
# Contraction would fuse a multiply and an add that the GPU rounds twice.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    -ffp-contract=off -fno-math-errno)
# Loop hints cannot hold under the sanitizers, and `|` between comparisons keeps a loop free of branches.
if(CMAKE_C_COMPILER_ID MATCHES Clang)
    add_compile_options(-Wno-pass-failed -Wno-bitwise-instead-of-logical)
endif()
if(WARPLINT_WERROR)
    add_compile_options(-Werror)
endif()
if(WARPLINT_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
    # The stand-in is loaded into programs built without the sanitizer, which must come first.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    add_compile_definitions(WARPLINT_SANITIZER_RUNTIME="${sanitizer_runtime}")
endif()
