# A project that can do without gpugraph.
cmake_minimum_required(VERSION 3.21)
project(optional C)

find_package(gpugraph QUIET)
message(STATUS "found: ${gpugraph_FOUND}")
