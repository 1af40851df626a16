# A libFuzzer program for each tests/fuzz/fuzz_*.c. They need clang and WARPLINT_SANITIZE, which
# scripts/fuzz.sh sets; an ordinary build only keeps their compile commands, for the linter.
option(WARPLINT_FUZZ "Build the libFuzzer targets" OFF)
if(WARPLINT_FUZZ)
    target_compile_options(warplint_core PRIVATE -fsanitize=fuzzer-no-link)
    target_compile_definitions(warplint_core PRIVATE __SANITIZE_ADDRESS__) # as GCC defines it
endif()

file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source} tests/fuzz/fuzz.c)
    target_link_libraries(${name} PRIVATE warplint_core)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
