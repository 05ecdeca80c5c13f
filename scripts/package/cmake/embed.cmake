# Sets `variable` to a digest of the given files' contents. An edit to one configures the build again.
function(gpugraph_digest variable)
  set(digest "")
  foreach(file IN LISTS ARGN)
    file(SHA256 "${file}" contents)
    string(SHA256 digest "${digest}${contents}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${digest} PARENT_SCOPE)
endfunction()

# Writes `output`, a C file that defines what src/base/embedded.h declares, from the given files.
function(gpugraph_embed output digest)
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

const char compile_layers_digest[] = "@digest@";
]])
  # The assembler reads the files, so link-time optimisation must leave this one alone.
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${ARGN}" COMPILE_OPTIONS -fno-lto)
endfunction()
