# gpugraph_optional(TARGET NAME HEADER PACKAGE): for libNAME, which is loaded on first use and never
# linked; see src/base/dependency.h. Where it and its HEADER are found, GG_LIBNAME is its soname.
# PACKAGE is Debian's, which the .deb recommends.
function(gpugraph_optional target name header package)
  string(TOUPPER ${name} upper)
  find_path(${upper}_INCLUDE_DIR ${header})
  find_library(${upper}_LIBRARY ${name})
  option(GPUGRAPH_LIB${upper} "Use lib${name} if it is found" ON)
  if(GPUGRAPH_LIB${upper} AND EXISTS "${${upper}_INCLUDE_DIR}/${header}")
    execute_process(COMMAND objdump -p "${${upper}_LIBRARY}" OUTPUT_VARIABLE about ERROR_QUIET)
  endif()
  if(NOT "${about}" MATCHES "SONAME +([^ \n]+)")
    message(STATUS "gpugraph: without ${package}, what needs lib${name} is left out")
    return()
  endif()
  target_compile_definitions(${target} PRIVATE "GG_LIB${upper}=\"${CMAKE_MATCH_1}\"")
  target_include_directories(${target} SYSTEM PRIVATE "${${upper}_INCLUDE_DIR}")
  set_property(GLOBAL APPEND PROPERTY GPUGRAPH_RECOMMENDS ${package})

  cmake_path(GET ${upper}_LIBRARY PARENT_PATH folder)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    set_property(GLOBAL APPEND PROPERTY GPUGRAPH_OPTIONAL_FOLDERS "${folder}")
  endif()
endfunction()
