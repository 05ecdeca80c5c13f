# find_package(gpugraph) reads this, and gives the target gpugraph::gpugraph.
include("${CMAKE_CURRENT_LIST_DIR}/lua.cmake")
if(TARGET gpugraph::lua) # otherwise gpugraph counts as not found
  include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
endif()
