# Writes a C file that defines `table`, of the given files, as src/base/embedded.h describes, and
# ends with the `further` text. Its path goes in the variable that is named like the table.
function(gpugraph_embed table further)
  set(output "${PROJECT_BINARY_DIR}/${table}.c")
  set(${table} "${output}" PARENT_SCOPE)
  set(data "")
  set(rows "")
  set(index 0)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${file}")
    string(REGEX REPLACE "^src/" "" path "${path}")
    string(APPEND data "EMBED(${table}_${index}, \"${file}\");\n")
    string(APPEND rows "    {\"${path}\", ${table}_${index}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "base/embedded.h"

#define EMBED(name, file)                                          \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n" \
          ".byte 0\n.popsection");                                 \
  extern const char name[] __attribute__((visibility("hidden")))

@data@
const Embedded @table@[] = {
@rows@    {NULL, NULL}};

@further@
]])
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${ARGN}")
endfunction()
