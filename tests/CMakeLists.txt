# One CTest test for each unit/<folder>/test_*.c (cmocka) and each e2e/test_*.py (pytest).
option(WARPLINT_FORBID_SKIPS "Fail a test that skips for lack of anything but a GPU" OFF)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND AND WARPLINT_FORBID_SKIPS)
    message(FATAL_ERROR "cmocka is not installed, so every test would be skipped")
elseif(NOT CMOCKA_FOUND)
    message(STATUS "cmocka is not installed: no tests are configured")
    return()
endif()

add_custom_target(unit_tests)
if(TARGET mock_gpu)
    add_dependencies(unit_tests mock_gpu)
endif()
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source IN LISTS unit_sources)
    string(REGEX REPLACE ".*/([a-z]+)/test_([a-z0-9_]+)\\.c$" "\\1_\\2" name ${source})
    cmake_path(GET source PARENT_PATH folder)
    # Any other C file in the folder is a helper that its tests share.
    file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER helpers EXCLUDE REGEX "/test_[a-z0-9_]+\\.c$")
    add_executable(test_${name} EXCLUDE_FROM_ALL ${source} ${helpers})
    target_include_directories(test_${name} PRIVATE unit)
    target_link_libraries(test_${name} PRIVATE warplint_core PkgConfig::CMOCKA)
    add_dependencies(unit_tests test_${name})
    add_test(NAME unit.${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(WARPLINT_FORBID_SKIPS)
        set_tests_properties(unit.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
    endif()
endforeach()
# This test is a front of the stand-in's core, and loads the runtime's front beside itself.
target_link_libraries(test_standin_core PRIVATE standin_core)
target_compile_definitions(test_standin_core PRIVATE RUNTIME_LIBRARY="$<TARGET_FILE:cudart13>")
add_dependencies(test_standin_core cudart13)

# Programs that the end-to-end tests drive.
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.c)
foreach(source IN LISTS tool_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE warplint_core)
    add_dependencies(unit_tests ${name})
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(pytest -m pytest -q -rs)
if(WARPLINT_FORBID_SKIPS)
    list(APPEND pytest --forbid-skips)
endif()
file(GLOB e2e_sources CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source IN LISTS e2e_sources)
    string(REGEX REPLACE ".*/test_([a-z0-9_]+)\\.py$" "\\1" name ${source})
    add_test(NAME e2e.${name} COMMAND Python3::Interpreter ${pytest} ${source}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(e2e.${name} PROPERTIES ENVIRONMENT WARPLINT=$<TARGET_FILE:warplint>
                         SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()
set_tests_properties(e2e.install PROPERTIES COST 1000) # it builds a clone, so start it first

# With glibc 2.25 or later, LeakSanitizer can misread a loaded library's thread storage, and crash.
get_directory_property(all_tests TESTS)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=intercept_tls_get_addr=0
             LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
