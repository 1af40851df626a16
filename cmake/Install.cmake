# Installation and packages. The binary finds lib/warplint from its own place, so an installed
# tree can be moved; that is why the folders are fixed here and not taken from GNUInstallDirs.
set(documents ${PROJECT_BINARY_DIR}/documents)
foreach(topic man bash zsh fish)
    add_custom_command(OUTPUT ${documents}/${topic} DEPENDS warplint VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E make_directory ${documents}
                       COMMAND warplint help ${topic} -o ${documents}/${topic})
    list(APPEND document_files ${documents}/${topic})
endforeach()
add_custom_target(documents ALL DEPENDS ${document_files})

install(TARGETS warplint DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint DESTINATION lib USE_SOURCE_PERMISSIONS)
install(DIRECTORY include/warplint DESTINATION include OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/warplint)
install(FILES LICENSE README.md DESTINATION share/doc/warplint OPTIONAL)
install(FILES ${documents}/man DESTINATION share/man/man1 RENAME warplint.1)
install(FILES ${documents}/bash DESTINATION share/bash-completion/completions RENAME warplint)
install(FILES ${documents}/zsh DESTINATION share/zsh/vendor-completions RENAME _warplint)
install(FILES ${documents}/fish DESTINATION share/fish/vendor_completions.d RENAME warplint.fish)

set(CPACK_GENERATOR TGZ)
find_program(WARPLINT_SHLIBDEPS dpkg-shlibdeps)
if(WARPLINT_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME warplint-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The warplint project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs an unmodified CUDA program on the CPU, and reports which line is slow,\nwhat that costs and how to repair it. Needs nvcc, and no GPU.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libclang1-19, libclang-common-19-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-19, libclc-19")
include(CPack)
