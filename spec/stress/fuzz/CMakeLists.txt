# The parsers, under libFuzzer, AddressSanitizer and UBSan. scripts/fuzz builds this with Clang.
cmake_minimum_required(VERSION 3.21)
project(gpugraph-fuzz LANGUAGES C)

cmake_path(SET src NORMALIZE "${PROJECT_SOURCE_DIR}/../../../src")
add_compile_definitions(_GNU_SOURCE GG_ASSERTIONS)
add_compile_options(-O1 -g -Wall -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(GPUGRAPH_CUDA OFF CACHE BOOL "" FORCE)
set(GPUGRAPH_KISSFFT OFF CACHE BOOL "" FORCE)
add_subdirectory("${src}/.." library EXCLUDE_FROM_ALL)
find_package(PNG REQUIRED)

# The scans of PTX are the only part of the CUDA back end that reads text. They need no toolkit.
set(scans coherent.c constants.c gnu.c pdl.c ptx_function.c tables.c)
list(TRANSFORM scans PREPEND "${src}/backend/cuda/nvrtc/")
add_library(parsers STATIC ${scans} fuzz.c)
target_include_directories(parsers PUBLIC "${src}")
target_link_libraries(parsers PUBLIC gpugraph-core PNG::PNG m ${CMAKE_DL_LIBS})

foreach(target entry formula graph mtx npy ptx riff safetensors source)
  add_executable(${target} ${target}.c)
  target_link_libraries(${target} PRIVATE parsers)
endforeach()
target_link_options(source PRIVATE LINKER:--wrap=stat)
target_compile_definitions(graph PRIVATE "SPECS=\"${src}/../spec\"")
