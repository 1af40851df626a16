# Compiles data files into the binary, so that an installed warplint can be moved anywhere.
# support/embedded.h finds each by its path in the source tree.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     devices/*.json docs/rules/*.md assets/*
     src/exec/compiled/prelude.h src/exec/forms/*.h src/exec/semantics/*.h src/support/*.h)
list(SORT embedded)

set(blobs "")
set(rows "")
set(embedded_paths "")
foreach(name IN LISTS embedded)
    string(MAKE_C_IDENTIFIER "embedded_${name}" symbol)
    list(APPEND embedded_paths ${PROJECT_SOURCE_DIR}/${name})
    string(APPEND blobs
           "__asm__(\".pushsection .rodata; ${symbol}: .incbin \\\"${PROJECT_SOURCE_DIR}/${name}\\\";"
           " .byte 0; .popsection\");\n"
           "extern const char ${symbol}[] __attribute__((visibility(\"hidden\")));\n")
    string(APPEND rows "    {\"${name}\", ${symbol}},\n")
endforeach()

set(table ${PROJECT_BINARY_DIR}/embedded_files.c)
file(CONFIGURE OUTPUT ${table} @ONLY CONTENT
     "#include \"support/embedded.h\"\n@blobs@const EmbeddedFile embedded_files[] = {\n@rows@    {0, 0}};\n")
set_source_files_properties(${table} PROPERTIES OBJECT_DEPENDS "${embedded_paths}")
target_sources(warplint_core PRIVATE ${table})
