# In gpugraph's own build: cmake --build build --target generate
# It is also a project by itself, for an installed gpugraph.
cmake_minimum_required(VERSION 3.21)
project(generate C)

if(NOT TARGET gpugraph::runtime)
  find_package(gpugraph REQUIRED COMPONENTS runtime)
endif()
add_executable(generate generate.c)
target_link_libraries(generate PRIVATE gpugraph::runtime)
