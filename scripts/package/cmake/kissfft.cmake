# Adds KISS FFT to the runtime, if it and a C++ compiler are found. Debian builds its C library for
# float alone, so this compiles its C++ header. The little that it needs of the C++ runtime is linked
# in and hidden, so that no program loads that for it.
option(GPUGRAPH_KISSFFT "Give the CPU Fourier transforms if KISS FFT is found" ON)
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh)
if(GPUGRAPH_KISSFFT AND KISSFFT_INCLUDE_DIR)
  include(CheckLanguage)
  check_language(CXX)
endif()
if(NOT (GPUGRAPH_KISSFFT AND KISSFFT_INCLUDE_DIR AND CMAKE_CXX_COMPILER))
  message(STATUS "gpugraph: without libkissfft-dev, the CPU has no Fourier transforms")
  return()
endif()

enable_language(CXX)
add_library(gpugraph-kissfft OBJECT src/backend/cpu/libraries/kiss.cc)
set_target_properties(gpugraph-kissfft PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(gpugraph-kissfft PRIVATE -O2)
target_include_directories(gpugraph-kissfft PRIVATE src)
target_include_directories(gpugraph-kissfft SYSTEM PRIVATE "${KISSFFT_INCLUDE_DIR}")

target_compile_definitions(gpugraph-core PRIVATE GG_KISSFFT)
target_link_libraries(gpugraph-runtime PRIVATE gpugraph-kissfft -l:libstdc++.a)
target_link_options(gpugraph-runtime PRIVATE -static-libgcc)
