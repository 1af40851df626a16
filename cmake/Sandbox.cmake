# The supervisor that keeps the trials of `fix` and `tune` away from the user's files.
file(GLOB sandbox_sources CONFIGURE_DEPENDS src/process/sandbox/*.c)
add_executable(warplint-sandbox ${sandbox_sources})
target_link_libraries(warplint-sandbox PRIVATE warplint_core)
target_link_options(warplint-sandbox PRIVATE LINKER:--as-needed,--gc-sections)
set_target_properties(warplint-sandbox PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint)
add_dependencies(warplint warplint-sandbox)
