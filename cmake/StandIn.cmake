# The libraries that `run` puts in place of NVIDIA's: one core, a libcudart for CUDA 12 and for 13
# in front of it, and a libcuda that only says what tried to use it.

# A library in lib/warplint that exports what `exported`, the start of a version script, names.
function(add_stand_in target file exported)
    set(script ${PROJECT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "${exported} local: *; };\n")
    add_library(${target} SHARED ${ARGN})
    # Linking alone passes on no include folder, and so none of NVIDIA's headers.
    target_link_libraries(${target} PRIVATE $<LINK_ONLY:warplint_core> PkgConfig::LIBRARIES)
    target_link_options(${target} PRIVATE LINKER:--version-script=${script},-Bsymbolic
                        LINKER:-z,defs,-z,nodelete,--gc-sections LINKER:-soname,${file})
    # Each finds the core beside itself, wherever the folder is installed.
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint
                          NO_SONAME ON BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
                          LINK_DEPENDS ${script})
    add_dependencies(warplint ${target})
endfunction()

# The core is a shared library so that all the fronts in a process have one state. Its exports share
# the namespace of the user's program, hence their prefix.
file(GLOB core CONFIGURE_DEPENDS src/standin/core/*.c)
add_stand_in(standin_core libwarplint_standin.so "{ global: standin_*;" ${core})
set_target_properties(standin_core PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(standin_core PRIVATE -fno-semantic-interposition)

function(add_front_objects name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PRIVATE warplint_dependencies)
    # Which of the exported functions have a prototype depends on the toolkit.
    target_compile_options(${name} PRIVATE -Wno-missing-prototypes -Wno-deprecated-declarations)
    # Under LD_AUDIT, glibc before 2.35 sends every call through a PLT down a slow path.
    target_compile_options(${name} PRIVATE -fno-plt)
endfunction()

set(front ${PROJECT_SOURCE_DIR}/src/standin/cudart)
file(GLOB common CONFIGURE_DEPENDS ${front}/*.c ${front}/api/*.c)
file(GLOB streamed CONFIGURE_DEPENDS ${front}/streamed/*.c)
list(REMOVE_ITEM common ${front}/major.c)
list(REMOVE_ITEM streamed ${front}/streamed/versions.c)

# With this defined, the toolkit's headers rename each function that takes a stream.
set(per_thread CUDA_API_PER_THREAD_DEFAULT_STREAM)
add_front_objects(cudart_common ${common} ${streamed})
add_front_objects(cudart_per_thread ${streamed})
target_compile_definitions(cudart_per_thread PRIVATE ${per_thread})

foreach(major 12 13)
    add_front_objects(cudart${major}_legacy ${front}/streamed/versions.c ${front}/major.c)
    add_front_objects(cudart${major}_per_thread ${front}/streamed/versions.c)
    target_compile_definitions(cudart${major}_legacy PRIVATE RUNTIME_MAJOR=${major})
    target_compile_definitions(cudart${major}_per_thread PRIVATE RUNTIME_MAJOR=${major} ${per_thread})
    add_stand_in(cudart${major} libcudart.so.${major} "libcudart.so.${major} { global: cuda*; __cuda*;"
                 $<TARGET_OBJECTS:cudart_common> $<TARGET_OBJECTS:cudart_per_thread>
                 $<TARGET_OBJECTS:cudart${major}_legacy> $<TARGET_OBJECTS:cudart${major}_per_thread>)
    target_link_libraries(cudart${major} PRIVATE standin_core)
endforeach()

file(STRINGS ${WARPLINT_CUDA_INCLUDE}/cuda.h declarations REGEX "CUDAAPI cu|^ *#define +cu[A-Z]")
string(REGEX REPLACE "PTDS\\(([A-Za-z0-9_]+)\\)" " \\1 \\1_ptds" declarations "${declarations}")
string(REGEX REPLACE "PTSZ\\(([A-Za-z0-9_]+)\\)" " \\1 \\1_ptsz" declarations "${declarations}")
string(REGEX MATCHALL " cu[A-Z][A-Za-z0-9_]+" functions "${declarations}")
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE " (.+)" "DRIVER_FUNCTION(\\1)\n")
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/driver/driver_functions.def CONTENT "${functions}")
add_front_objects(driver_objects src/standin/driver/driver.c)
target_include_directories(driver_objects PRIVATE ${PROJECT_BINARY_DIR}/driver)
add_stand_in(driver libcuda.so.1 "{ global: cu*;" $<TARGET_OBJECTS:driver_objects>)
