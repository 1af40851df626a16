# The library that lets `fix` and `tune` take back what their trial runs do to files. LD_PRELOAD
# cannot hold a path with a space, so it is found through LD_LIBRARY_PATH. It has a folder of its
# own, since a run on a GPU must not find the stand-in runtime there.
add_library(warplint_undo MODULE src/analysis/loaded/undo_calls.c)
target_link_libraries(warplint_undo PRIVATE warplint_core)
target_link_options(warplint_undo PRIVATE LINKER:--as-needed,--gc-sections,--no-undefined)
set_target_properties(warplint_undo PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint/undo)
add_dependencies(warplint warplint_undo)
