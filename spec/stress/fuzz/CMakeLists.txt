# The parsers alone, under libFuzzer, AddressSanitizer and UBSan. scripts/fuzz builds this with Clang.
cmake_minimum_required(VERSION 3.21)
project(gpugraph-fuzz LANGUAGES C)

cmake_path(SET src NORMALIZE "${PROJECT_SOURCE_DIR}/../../../src")
add_compile_definitions(_GNU_SOURCE GG_ASSERTIONS)
add_compile_options(-O1 -g -Wall -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

include("${src}/../scripts/package/cmake/optional.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${src}/base/*.c" "${src}/compile/*.c")
add_library(parsers STATIC ${sources} "${src}/core/file/descr.c" "${src}/core/file/npy.c"
                           "${src}/core/file/json.c" "${src}/core/file/tensor.c"
                           "${src}/core/file/disk.c" "${src}/core/file/riff.c"
                           "${src}/core/file/lines.c" "${src}/core/file/market.c"
                           "${src}/core/file/market_rows.c"
                           "${src}/core/file/safetensors.c" "${src}/core/map/formula.c"
                           "${src}/core/map/syntax.c" "${src}/core/map/truth.c"
                           "${src}/core/map/wrapping.c"
                           "${src}/backend/cuda/nvrtc/coherent.c"
                           "${src}/backend/cuda/nvrtc/constants.c"
                           "${src}/backend/cuda/nvrtc/pdl.c"
                           "${src}/backend/cuda/nvrtc/ptx_function.c"
                           "${src}/backend/cuda/nvrtc/tables.c" fuzz.c no_files.c)
target_include_directories(parsers PUBLIC "${src}")
target_link_libraries(parsers PUBLIC m ${CMAKE_DL_LIBS})
gpugraph_optional(parsers jansson jansson.h libjansson-dev)

foreach(target entry formula mtx npy ptx riff safetensors source)
  add_executable(${target} ${target}.c)
  target_link_libraries(${target} PRIVATE parsers)
endforeach()
target_link_options(source PRIVATE LINKER:--wrap=stat)

# A saved graph is read by recording it, which takes all of the core.
set(GPUGRAPH_CUDA OFF CACHE BOOL "" FORCE)
set(GPUGRAPH_KISSFFT OFF CACHE BOOL "" FORCE)
add_subdirectory("${src}/.." library EXCLUDE_FROM_ALL)
add_executable(graph graph.c fuzz.c)
target_include_directories(graph PRIVATE "${src}")
target_compile_definitions(graph PRIVATE "SPECS=\"${src}/../spec\"")
find_package(PNG REQUIRED)
target_link_libraries(graph PRIVATE gpugraph-core PNG::PNG m ${CMAKE_DL_LIBS})
