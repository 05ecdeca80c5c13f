# A project that uses gpugraph: fetched from REPOSITORY if that is set, and otherwise installed.
cmake_minimum_required(VERSION 3.21)
project(host C)

if(REPOSITORY)
  set(settings CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_C_STANDARD CMAKE_C_VISIBILITY_PRESET
               CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_INSTALL_LIBDIR CPACK_GENERATOR)
  foreach(setting IN LISTS settings)
    set(before_${setting} "${${setting}}")
  endforeach()

  include(FetchContent)
  FetchContent_Declare(gpugraph GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(gpugraph)

  foreach(setting IN LISTS settings)
    if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
      message(FATAL_ERROR "gpugraph has changed ${setting}")
    endif()
  endforeach()
else()
  find_package(gpugraph REQUIRED)
endif()

add_executable(host host.c)
target_link_libraries(host PRIVATE gpugraph::gpugraph)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE gpugraph::runtime)
