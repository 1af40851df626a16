cmake_minimum_required(VERSION 3.25)
project(warplint VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A performance linter for GPU programs")

option(WARPLINT_WERROR "Treat compiler warnings as errors" OFF)
option(WARPLINT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WARPLINT_TESTS "Configure the tests, if cmocka is installed" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# A folder includes only those before it. Its loaded/, isa/ or sandbox/ is built apart.
set(WARPLINT_FOLDERS support device ptx binary source toolchain exec model profile gpu rules
                     analysis fix tune report cli)
list(TRANSFORM WARPLINT_FOLDERS REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${patterns})
list(FILTER core_sources EXCLUDE REGEX "/src/(cli/main\\.c|[a-z]+/(loaded|isa|sandbox)/.*)$")

add_library(warplint_core STATIC ${core_sources})
target_link_libraries(warplint_core PUBLIC warplint_dependencies)

add_executable(warplint src/cli/main.c)
target_link_libraries(warplint PRIVATE warplint_core)

include(cmake/Embed.cmake)
include(cmake/Handlers.cmake)
include(cmake/Gpu.cmake)
include(cmake/Cudart.cmake)
include(cmake/Sandbox.cmake)
include(cmake/Fuzz.cmake)
include(cmake/Install.cmake)

if(WARPLINT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
