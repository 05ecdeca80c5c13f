cmake_minimum_required(VERSION 3.21)

file(STRINGS include/gpugraph.h version REGEX "define GG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(gpugraph VERSION ${version} LANGUAGES C)

option(GPUGRAPH_CUDA "Build the CUDA back end if the CUDA Toolkit is found" ON)
option(GPUGRAPH_WERROR "Treat warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    $<$<BOOL:${GPUGRAPH_WERROR}>:-Werror>)

find_package(Lua 5.4 EXACT REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
if(GPUGRAPH_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli|backend/cuda)/[^/]*$")
if(GPUGRAPH_CUDA AND CUDAToolkit_FOUND)
  message(STATUS "gpugraph: building the CUDA ${CUDAToolkit_VERSION} and CPU back ends")
  file(GLOB cuda_sources CONFIGURE_DEPENDS src/backend/cuda/*.c)
  list(FILTER cuda_sources EXCLUDE REGEX "/absent.c$")
  set(cuda_headers ${CUDAToolkit_INCLUDE_DIRS})
else()
  message(STATUS "gpugraph: without the CUDA Toolkit (12.4 or later), building the CPU back end alone")
  set(cuda_sources src/backend/cuda/absent.c)
endif()

include(scripts/cmake/embed.cmake)
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS lua/gpugraph/*.lua src/kernels/*)
gpugraph_embed("${PROJECT_BINARY_DIR}/embedded_files.c" ${embedded})

# Lua's symbols come from whoever loads the library; the driver and NVRTC are loaded at run time.
add_library(gpugraph SHARED ${sources} ${cuda_sources} "${PROJECT_BINARY_DIR}/embedded_files.c")
target_include_directories(gpugraph PUBLIC include PRIVATE src)
target_include_directories(gpugraph SYSTEM PUBLIC ${LUA_INCLUDE_DIR}
                           PRIVATE ${XXHASH_INCLUDE_DIR} ${cuda_headers})
target_link_libraries(gpugraph PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
# Exports and worker threads can outlive the lua_State that loaded the library.
target_link_options(gpugraph PRIVATE LINKER:-z,nodelete)
add_custom_command(TARGET gpugraph POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:gpugraph> gpugraph.so)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(gpugraph-cli ${cli_sources})
set_target_properties(gpugraph-cli PROPERTIES OUTPUT_NAME gpugraph ENABLE_EXPORTS ON)
target_link_libraries(gpugraph-cli PRIVATE gpugraph ${LUA_LIBRARIES})
