cmake_minimum_required(VERSION 3.25)
project(warplint VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A performance linter for GPU programs")

option(WARPLINT_WERROR "Treat compiler warnings as errors" OFF)
option(WARPLINT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WARPLINT_TESTS "Configure the tests, if cmocka is installed" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# The stand-ins, and any folder named loaded/, isa/ or sandbox/, are built apart.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER core_sources EXCLUDE REGEX "^src/(cli/main\\.c|standin/|[a-z/]+/(loaded|isa|sandbox)/)")

add_library(warplint_core STATIC ${core_sources})
target_link_libraries(warplint_core PUBLIC warplint_dependencies)

add_executable(warplint src/cli/main.c)
target_link_libraries(warplint PRIVATE warplint_core)

include(cmake/Embed.cmake)
include(cmake/Handlers.cmake)
include(cmake/Gpu.cmake)
include(cmake/StandIn.cmake)
include(cmake/Process.cmake)
include(cmake/Fuzz.cmake)
include(cmake/Install.cmake)

if(WARPLINT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
