# What `cmake --install` installs. Its parts find one another by relative paths, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(GPUGRAPH_INSTALL_MODULEDIR lib/lua/5.4 CACHE STRING "Where the Lua module goes, under the prefix")

# Sets `result` to the way between two folders, each absolute or under the prefix.
function(gpugraph_way result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}")
  set(${result} "${to}" PARENT_SCOPE)
endfunction()

# One search path serves the build and the installed tree. To leave room for a second, CMake would
# pad the first with empty entries, which the loader reads as the current folder.
function(gpugraph_install_beside_library target folder)
  gpugraph_way(way "${folder}" "${library_dir}")
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN" "$ORIGIN/${way}")
  set_target_properties(${target} gpugraph gpugraph-runtime PROPERTIES
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION "${folder}")
endfunction()

set_property(TARGET gpugraph APPEND PROPERTY INSTALL_RPATH "$ORIGIN")

set(library_dir "${CMAKE_INSTALL_LIBDIR}")
if(GPUGRAPH_ROCK)
  set(library_dir "${GPUGRAPH_INSTALL_MODULEDIR}")
endif()

gpugraph_install_beside_library(gpugraph-module "${GPUGRAPH_INSTALL_MODULEDIR}")
install(DIRECTORY lua/gpugraph/definitions DESTINATION "${CMAKE_INSTALL_DATADIR}/gpugraph")
if(TARGET gpugraph-mpi)
  install(TARGETS gpugraph-mpi DESTINATION "${library_dir}" COMPONENT mpi)
endif()
if(GPUGRAPH_ROCK) # a rock serves Lua alone
  install(TARGETS gpugraph gpugraph-runtime LIBRARY DESTINATION "${library_dir}" NAMELINK_SKIP)
  return()
endif()

if(GPUGRAPH_PROGRAM)
  gpugraph_install_beside_library(gpugraph-cli "${CMAKE_INSTALL_BINDIR}")
endif()
foreach(library gpugraph gpugraph-runtime)
  install(TARGETS ${library} EXPORT ${library} LIBRARY DESTINATION "${library_dir}"
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endforeach()
install(FILES include/gpugraph.h TYPE INCLUDE)
install(DIRECTORY docs/ DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/gpugraph")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/gpugraph" RENAME copyright)

set(package_dir "${library_dir}/cmake/gpugraph")
install(EXPORT gpugraph NAMESPACE gpugraph:: FILE targets.cmake DESTINATION "${package_dir}")
install(EXPORT gpugraph-runtime NAMESPACE gpugraph:: FILE runtime.cmake DESTINATION "${package_dir}")
# As with the soname, a host that asks for 0.1 must still find a later version.
write_basic_package_version_file(gpugraph-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES scripts/package/cmake/gpugraph-config.cmake scripts/package/cmake/lua.cmake
              "${PROJECT_BINARY_DIR}/gpugraph-config-version.cmake" DESTINATION "${package_dir}")

# Lua's own pkg-config file has another name on each system, if there is one at all.
gpugraph_way(way_to_headers "${library_dir}/pkgconfig" "${CMAKE_INSTALL_INCLUDEDIR}")
gpugraph_way(way_to_module "${library_dir}/pkgconfig" "${GPUGRAPH_INSTALL_MODULEDIR}")
list(TRANSFORM LUA_INCLUDE_DIR PREPEND -I OUTPUT_VARIABLE lua_cflags)
list(JOIN LUA_LIBRARIES " " lua_libs)
foreach(file gpugraph.pc gpugraph-runtime.pc)
  configure_file(scripts/package/cmake/${file}.in ${file} @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${file}" DESTINATION "${library_dir}/pkgconfig")
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(scripts/package/cmake/deb.cmake)
endif()
