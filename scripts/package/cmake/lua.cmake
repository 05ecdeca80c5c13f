# Defines gpugraph::lua, the Lua 5.4 of whatever links gpugraph. The installed package uses it too.
#
# A process must have one Lua. A project with its own names that target in GPUGRAPH_LUA_TARGET, and
# a MODULE library gets the headers alone, since the program that loads it has the rest.
if(TARGET gpugraph::lua)
  return()
endif()

if(GPUGRAPH_LUA_TARGET)
  set(gpugraph_lua_headers "$<TARGET_PROPERTY:${GPUGRAPH_LUA_TARGET},INTERFACE_INCLUDE_DIRECTORIES>")
  set(gpugraph_lua_libraries ${GPUGRAPH_LUA_TARGET})
elseif(GPUGRAPH_ROCK) # the interpreter that LuaRocks serves may have come with no library
  set(gpugraph_lua_headers "${LUA_INCLUDE_DIR}")
  set(gpugraph_lua_libraries "")
else()
  if(CMAKE_FIND_PACKAGE_NAME STREQUAL "gpugraph")
    # This is as QUIET or REQUIRED as the search for gpugraph. Without Lua, it leaves this file.
    include(CMakeFindDependencyMacro)
    find_dependency(Lua 5.4 EXACT)
  else()
    find_package(Lua 5.4 EXACT REQUIRED)
  endif()
  set(gpugraph_lua_headers "${LUA_INCLUDE_DIR}")
  set(gpugraph_lua_libraries ${LUA_LIBRARIES})
endif()

add_library(gpugraph::lua INTERFACE IMPORTED GLOBAL)
set_target_properties(gpugraph::lua PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${gpugraph_lua_headers}"
  INTERFACE_LINK_LIBRARIES
    "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>>:${gpugraph_lua_libraries}>")
unset(gpugraph_lua_headers)
unset(gpugraph_lua_libraries)
