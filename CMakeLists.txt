cmake_minimum_required(VERSION 3.21)

file(STRINGS include/gpugraph.h version REGEX "define GG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(gpugraph VERSION ${version} LANGUAGES C
        DESCRIPTION "Compile CUDA C kernels from Lua, compose them into graphs and replay them")

option(GPUGRAPH_CUDA "Build the CUDA back end if the CUDA Toolkit is found" ON)
option(GPUGRAPH_PROGRAM "Build the gpugraph program" ${PROJECT_IS_TOP_LEVEL})
option(GPUGRAPH_LIBEDIT "Give the REPL line editing if libedit is found" ON)
option(GPUGRAPH_INSTALL "Let cmake --install install gpugraph" ${PROJECT_IS_TOP_LEVEL})
option(GPUGRAPH_WERROR "Treat warnings as errors" OFF)
option(GPUGRAPH_ASSERTIONS "Check internal invariants at run time, at a cost in speed" OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
endif()

# These hold in this folder alone: a project that adds it keeps its own.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE $<$<BOOL:${GPUGRAPH_ASSERTIONS}>:GG_ASSERTIONS>)
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    $<$<BOOL:${GPUGRAPH_WERROR}>:-Werror>)

include(scripts/package/cmake/lua.cmake)
include(scripts/package/cmake/optional.cmake)
find_package(PNG 1.6 REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
if(GPUGRAPH_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli/[^/]*|backend/cuda/([a-z]+/)?[^/]*)$")
if(GPUGRAPH_CUDA AND CUDAToolkit_FOUND)
  message(STATUS "gpugraph: building the CUDA ${CUDAToolkit_VERSION} and CPU back ends")
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/backend/cuda/*.c)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent.c$")
  set(cuda_headers ${CUDAToolkit_INCLUDE_DIRS})
else()
  message(STATUS "gpugraph: without the CUDA Toolkit (12.4 or later), building the CPU back end alone")
  set(cuda_sources src/backend/cuda/absent.c)
endif()

include(scripts/package/cmake/embed.cmake)
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS lua/gpugraph/*.lua src/kernels/*)
file(GLOB_RECURSE compile_layers CONFIGURE_DEPENDS
     src/base/*.[ch] src/compile/*.[ch] src/backend/*.[ch] src/kernels/*)
gpugraph_digest(digest ${compile_layers})
gpugraph_embed("${PROJECT_BINARY_DIR}/embedded_files.c" ${digest} ${embedded})

# Lua's symbols come from whoever loads the library; the driver and NVRTC are loaded at run time.
add_library(gpugraph SHARED ${sources} ${cuda_sources} "${PROJECT_BINARY_DIR}/embedded_files.c")
add_library(gpugraph::gpugraph ALIAS gpugraph)
# Hosts that are already linked look for libgpugraph.so.0.1, so this does not follow the version.
set_target_properties(gpugraph PROPERTIES SOVERSION 0.1)
target_include_directories(gpugraph PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE src)
target_include_directories(gpugraph SYSTEM PRIVATE
  $<TARGET_PROPERTY:gpugraph::lua,INTERFACE_INCLUDE_DIRECTORIES>
  ${XXHASH_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR} ${cuda_headers})
target_link_libraries(gpugraph INTERFACE gpugraph::lua
                      PRIVATE PNG::PNG Threads::Threads -lm ${CMAKE_DL_LIBS})
gpugraph_optional(gpugraph jansson jansson.h libjansson-dev)
gpugraph_optional(gpugraph jpeg jpeglib.h libjpeg-dev)
gpugraph_optional(gpugraph sndfile sndfile.h libsndfile1-dev)
gpugraph_optional(gpugraph zip zip.h libzip-dev)
target_compile_options(gpugraph PRIVATE -fno-plt)
# Exports and worker threads can outlive the lua_State that loaded the library.
target_link_options(gpugraph PRIVATE LINKER:-z,nodelete)

# What `require` finds is empty but for its link to the library, where luaopen_gpugraph is. So a
# process has one gpugraph, even if its host links another copy than the one beside the module.
file(CONFIGURE OUTPUT lua_module.c CONTENT "typedef int nothing;\n")
add_library(gpugraph-module MODULE "${PROJECT_BINARY_DIR}/lua_module.c")
set_target_properties(gpugraph-module PROPERTIES OUTPUT_NAME gpugraph PREFIX "")
target_link_options(gpugraph-module PRIVATE LINKER:--no-as-needed)
target_link_libraries(gpugraph-module PRIVATE gpugraph)

if(GPUGRAPH_PROGRAM)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
  add_executable(gpugraph-cli ${cli_sources})
  set_target_properties(gpugraph-cli PROPERTIES OUTPUT_NAME gpugraph ENABLE_EXPORTS ON)
  target_link_libraries(gpugraph-cli PRIVATE gpugraph Threads::Threads)
  find_path(LIBEDIT_INCLUDE_DIR histedit.h)
  find_library(LIBEDIT_LIBRARY edit)
  if(GPUGRAPH_LIBEDIT AND LIBEDIT_INCLUDE_DIR AND LIBEDIT_LIBRARY)
    target_compile_definitions(gpugraph-cli PRIVATE GG_LIBEDIT)
    target_include_directories(gpugraph-cli SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
    target_link_libraries(gpugraph-cli PRIVATE ${LIBEDIT_LIBRARY})
  else()
    message(STATUS "gpugraph: without libedit, the REPL has no line editing")
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(scripts/examples/host EXCLUDE_FROM_ALL)
  add_subdirectory(spec/host/hosts EXCLUDE_FROM_ALL)
endif()

if(GPUGRAPH_INSTALL)
  include(scripts/package/cmake/install.cmake)
endif()
