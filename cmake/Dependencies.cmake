# The libraries warplint links, and the CUDA toolkit whose headers it is compiled against.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson libelf libdw libzstd liblz4)

function(is_cuda_12_or_later result nvcc)
    execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE version ERROR_QUIET)
    if(NOT version MATCHES "release (1[2-9]|[2-9][0-9])\\.")
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_program(WARPLINT_NVCC nvcc HINTS ${PROJECT_SOURCE_DIR}/.toolchain/cuda ENV CUDA_HOME ENV CUDA_PATH
             PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin VALIDATOR is_cuda_12_or_later)
if(NOT WARPLINT_NVCC)
    message(FATAL_ERROR "No toolkit of CUDA 12 or later found: `make setup` installs one")
endif()
# What was found may be a script in front of the real nvcc, which says where it is.
execute_process(COMMAND ${WARPLINT_NVCC} --dryrun -E -x cu /dev/null OUTPUT_QUIET
                ERROR_VARIABLE nvcc_steps)
if(nvcc_steps MATCHES "_HERE_=([^\n]+)")
    set(nvcc_folder ${CMAKE_MATCH_1})
else()
    cmake_path(GET WARPLINT_NVCC PARENT_PATH nvcc_folder)
endif()
find_path(WARPLINT_CUDA_INCLUDE cuda_runtime_api.h REQUIRED
          HINTS ${nvcc_folder}/../include ${nvcc_folder}/../targets/x86_64-linux/include)

add_library(warplint_dependencies INTERFACE)
target_include_directories(warplint_dependencies SYSTEM INTERFACE ${WARPLINT_CUDA_INCLUDE})
target_link_libraries(warplint_dependencies
                      INTERFACE PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
