# find_package(gpugraph) reads this, and gives the targets gpugraph::runtime and gpugraph::gpugraph.
# With COMPONENTS runtime it gives the first alone, and does not look for Lua.
include("${CMAKE_CURRENT_LIST_DIR}/runtime.cmake")
if(gpugraph_FIND_COMPONENTS STREQUAL "runtime")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/lua.cmake")
if(TARGET gpugraph::lua) # otherwise gpugraph counts as not found
  include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
endif()
