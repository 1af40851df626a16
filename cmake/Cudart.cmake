# The libraries that `run` puts in place of NVIDIA's: libcudart for CUDA 12 and for 13, and a
# libcuda that only says what tried to use it.
set(stand_in_folder ${PROJECT_BINARY_DIR}/lib/warplint)

function(add_cudart_objects name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PRIVATE warplint_dependencies)
    # Which of the exported functions have a prototype depends on the toolkit.
    target_compile_options(${name} PRIVATE -Wno-missing-prototypes -Wno-deprecated-declarations)
endfunction()

function(add_stand_in target name version exported)
    set(script ${PROJECT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "${exported} local: *; };\n")
    add_library(${target} SHARED ${ARGN})
    target_link_libraries(${target} PRIVATE warplint_core)
    target_link_options(${target} PRIVATE LINKER:--version-script=${script},-Bsymbolic
                        LINKER:-z,defs,-z,nodelete,--gc-sections LINKER:-soname,${name}.so.${version})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .so.${version}
                          NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${stand_in_folder}
                          LINK_DEPENDS ${script})
    add_dependencies(warplint ${target})
endfunction()

file(GLOB common CONFIGURE_DEPENDS src/standin/cudart/*.c src/standin/cudart/api/*.c)
file(GLOB streamed CONFIGURE_DEPENDS src/standin/cudart/streamed/*.c)
set(versioned ${PROJECT_SOURCE_DIR}/src/standin/cudart/streamed/versions.c)
list(REMOVE_ITEM streamed ${versioned})

# With this defined, the toolkit's headers rename each function that takes a stream.
set(per_thread CUDA_API_PER_THREAD_DEFAULT_STREAM)
add_cudart_objects(cudart_common ${common} ${streamed})
add_cudart_objects(cudart_per_thread ${streamed})
target_compile_definitions(cudart_per_thread PRIVATE ${per_thread})

foreach(major 12 13)
    add_cudart_objects(cudart${major}_legacy ${versioned})
    add_cudart_objects(cudart${major}_per_thread ${versioned})
    target_compile_definitions(cudart${major}_legacy PRIVATE RUNTIME_MAJOR=${major})
    target_compile_definitions(cudart${major}_per_thread PRIVATE RUNTIME_MAJOR=${major} ${per_thread})
    add_stand_in(cudart${major} libcudart ${major} "libcudart.so.${major} { global: cuda*; __cuda*;"
                 $<TARGET_OBJECTS:cudart_common> $<TARGET_OBJECTS:cudart_per_thread>
                 $<TARGET_OBJECTS:cudart${major}_legacy> $<TARGET_OBJECTS:cudart${major}_per_thread>)
endforeach()

file(STRINGS ${WARPLINT_CUDA_INCLUDE}/cuda.h declarations REGEX "CUDAAPI cu|^ *#define +cu[A-Z]")
string(REGEX REPLACE "PTDS\\(([A-Za-z0-9_]+)\\)" " \\1 \\1_ptds" declarations "${declarations}")
string(REGEX REPLACE "PTSZ\\(([A-Za-z0-9_]+)\\)" " \\1 \\1_ptsz" declarations "${declarations}")
string(REGEX MATCHALL " cu[A-Z][A-Za-z0-9_]+" functions "${declarations}")
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE " (.+)" "DRIVER_FUNCTION(\\1)\n")
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/driver/driver_functions.def CONTENT "${functions}")
add_cudart_objects(driver_objects src/standin/driver/driver.c)
target_include_directories(driver_objects PRIVATE ${PROJECT_BINARY_DIR}/driver)
add_stand_in(driver libcuda 1 "{ global: cu*;" $<TARGET_OBJECTS:driver_objects>)
