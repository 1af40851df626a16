# The tracer that `run --gpu`, `tune` and `fix --gpu` have the driver load into a program. CUPTI is
# loaded at run time, but its headers are needed here; without them, those commands say so.
find_path(WARPLINT_CUPTI_INCLUDE cupti.h
          HINTS ${WARPLINT_CUDA_INCLUDE} ${nvcc_folder}/../extras/CUPTI/include)
if(NOT WARPLINT_CUPTI_INCLUDE)
    message(STATUS "CUPTI's headers are not installed: --gpu and tune are left out")
    return()
endif()

file(GLOB tracer_sources CONFIGURE_DEPENDS src/gpu/loaded/*.c)
add_library(warplint_tracer MODULE ${tracer_sources})
target_include_directories(warplint_tracer SYSTEM PRIVATE ${WARPLINT_CUPTI_INCLUDE})
target_link_libraries(warplint_tracer PRIVATE warplint_core)
# It has a thread and an exit handler, so it must stay loaded.
target_link_options(warplint_tracer PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(warplint_tracer PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint)

# The tests' pretend GPU: one library under the names of the driver, the runtime, CUPTI and NVML.
# It has no line tables, or its own lines would be taken for the program's.
file(GLOB mock_sources CONFIGURE_DEPENDS tests/mock_gpu/*.c)
set(mock_folder ${PROJECT_BINARY_DIR}/mock_gpu)
file(STRINGS ${WARPLINT_CUDA_INCLUDE}/cuda.h major REGEX "^#define CUDA_VERSION")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" major "${major}")
file(CONFIGURE OUTPUT mock_gpu.map CONTENT "libcudart.so.${major} { global: cuda*; __cuda*; };")
add_library(mock_gpu SHARED EXCLUDE_FROM_ALL ${mock_sources})
target_include_directories(mock_gpu SYSTEM PRIVATE ${WARPLINT_CUPTI_INCLUDE})
target_link_libraries(mock_gpu PRIVATE warplint_core)
target_link_options(mock_gpu PRIVATE -s LINKER:--no-undefined
                    LINKER:--version-script=${PROJECT_BINARY_DIR}/mock_gpu.map)
set_target_properties(mock_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${mock_folder})
foreach(name libcudart.so.${major} libcupti.so.${major} libnvidia-ml.so.1)
    add_custom_command(TARGET mock_gpu POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${mock_folder}/${name})
endforeach()
