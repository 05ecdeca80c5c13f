# Writes `output`, a C file that defines embedded_files (src/base/embedded.h) from the given files.
function(gpugraph_embed output)
  set(data "")
  set(rows "")
  set(index 0)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${file}")
    string(REGEX REPLACE "^src/" "" path "${path}")
    string(APPEND data "EMBED(embedded_${index}, \"${file}\");\n")
    string(APPEND rows "    {\"${path}\", embedded_${index}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "base/embedded.h"

#define EMBED(name, file)                                          \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n" \
          ".byte 0\n.popsection");                                 \
  extern const char name[] __attribute__((visibility("hidden")))

@data@
const Embedded embedded_files[] = {
@rows@    {NULL, NULL}};
]])
  # The assembler reads the files, so link-time optimisation must leave this one alone.
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${ARGN}" COMPILE_OPTIONS -fno-lto)
endfunction()
