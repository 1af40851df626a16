# The parts of src/process that run outside warplint's own process.
set(library_folder ${PROJECT_BINARY_DIR}/lib/warplint)

# The redirector, the follower and the modelled clock (src/process/preload.h) are loaded into any
# program at all, so they need nothing but libc, and no sanitizer.
add_library(warplint_redirect MODULE src/process/loaded/redirect.c)
add_library(warplint_follow MODULE src/process/loaded/keep_variables.c src/process/loaded/own_path.c
                                   src/process/loaded/build_tools.c src/process/loaded/releases.c
                                   src/process/alarm.c)
add_library(warplint_clock MODULE src/process/loaded/clock_state.c src/process/loaded/clock_reads.c
                                  src/process/loaded/clock_waits.c)
foreach(name redirect follow clock)
    target_compile_options(warplint_${name} PRIVATE -fno-sanitize=all)
    target_link_options(warplint_${name} PRIVATE -fno-sanitize=all LINKER:-z,defs,-z,now,-Bsymbolic)
    target_link_libraries(warplint_${name} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(warplint warplint_${name})
endforeach()
set_target_properties(warplint_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${library_folder})
# The follower's folder may go on LD_LIBRARY_PATH, where a run on a GPU must not find the stand-ins.
set_target_properties(warplint_follow warplint_clock
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${library_folder}/follow)

# The supervisor that keeps the trials of `fix` and `tune` away from the user's files.
file(GLOB sandbox_sources CONFIGURE_DEPENDS src/process/sandbox/*.c)
add_executable(warplint-sandbox ${sandbox_sources})
target_link_libraries(warplint-sandbox PRIVATE warplint_core)
target_link_options(warplint-sandbox PRIVATE LINKER:--as-needed,--gc-sections)
set_target_properties(warplint-sandbox PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${library_folder})
add_dependencies(warplint warplint-sandbox)
