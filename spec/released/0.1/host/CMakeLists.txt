# A user's project, which builds the host against an installed gpugraph and its header.
cmake_minimum_required(VERSION 3.21)
project(host LANGUAGES C)

find_package(gpugraph 0.1 REQUIRED)
add_executable(host host.c)
target_link_libraries(host PRIVATE gpugraph::gpugraph)
