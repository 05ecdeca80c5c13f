# find_package(gpugraph) reads this, and gives the target gpugraph::gpugraph.
include("${CMAKE_CURRENT_LIST_DIR}/lua.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
