# Links the objects of gpugraph-core, gpugraph-api and gpugraph-binding into the two libraries:
# gpugraph::runtime, which has the core and no Lua, and gpugraph::gpugraph, which adds the binding.
# A process thus has one core, whichever of them its parts link.
set(joined "${PROJECT_BINARY_DIR}/joined")
file(MAKE_DIRECTORY "${joined}")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS src/api/*.h src/backend/*.h src/base/*.h src/compile/*.h src/core/*.h)
set(script "${CMAKE_CURRENT_LIST_DIR}/share.cmake")
add_custom_command(
  OUTPUT "${joined}/runtime.o" "${joined}/binding.o" "${joined}/runtime.map"
  COMMAND "${CMAKE_COMMAND}" "-Dcore=$<TARGET_OBJECTS:gpugraph-core>" "-Dapi=$<TARGET_OBJECTS:gpugraph-api>"
          "-Dbinding=$<TARGET_OBJECTS:gpugraph-binding>" "-Dheaders=${headers}"
          "-Dcompiler=${CMAKE_C_COMPILER}" "-Dnm=${CMAKE_NM}" "-Dobjcopy=${CMAKE_OBJCOPY}" -P "${script}"
  DEPENDS "${script}" $<TARGET_OBJECTS:gpugraph-core> $<TARGET_OBJECTS:gpugraph-api>
          $<TARGET_OBJECTS:gpugraph-binding>
  WORKING_DIRECTORY "${joined}" VERBATIM)
add_custom_target(gpugraph-joined DEPENDS "${joined}/runtime.map")
add_dependencies(gpugraph-joined gpugraph-core gpugraph-api gpugraph-binding)

add_library(gpugraph-runtime SHARED "${joined}/runtime.o")
add_library(gpugraph SHARED "${joined}/binding.o")
add_library(gpugraph::runtime ALIAS gpugraph-runtime)
add_library(gpugraph::gpugraph ALIAS gpugraph)
set_target_properties(gpugraph-runtime PROPERTIES EXPORT_NAME runtime)
foreach(library gpugraph-runtime gpugraph)
  add_dependencies(${library} gpugraph-joined)
  # Hosts that are already linked look for libgpugraph.so.0.1, so this does not follow the version.
  set_target_properties(${library} PROPERTIES SOVERSION 0.1 LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${library} PRIVATE Threads::Threads -lm ${CMAKE_DL_LIBS})
  # Exports and worker threads can outlive the lua_State that loaded the library.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
endforeach()

# dlopen looks along the caller's search path, and so finds an optional library under another prefix.
get_property(folders GLOBAL PROPERTY GPUGRAPH_OPTIONAL_FOLDERS)
set_property(TARGET gpugraph-runtime APPEND PROPERTY BUILD_RPATH ${folders})
set_property(TARGET gpugraph-runtime APPEND PROPERTY INSTALL_RPATH ${folders})
target_link_libraries(gpugraph-runtime PRIVATE PNG::PNG)
target_link_options(gpugraph-runtime PRIVATE
  LINKER:-Bsymbolic "LINKER:--version-script=${joined}/runtime.map")

# Lua's symbols come from whoever loads the library.
target_link_libraries(gpugraph INTERFACE gpugraph::lua PRIVATE gpugraph-runtime)
