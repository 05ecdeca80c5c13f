# Debian's jansson has no CMake package, so this finds its files and defines gpugraph::jansson.
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
add_library(gpugraph::jansson UNKNOWN IMPORTED)
set_target_properties(gpugraph::jansson PROPERTIES
  IMPORTED_LOCATION "${JANSSON_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${JANSSON_INCLUDE_DIR}")
