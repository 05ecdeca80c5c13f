# cmake --build build --target analyzer
add_executable(analyzer analyzer.c fft.c)
target_link_libraries(analyzer PRIVATE gpugraph::gpugraph m)
if(TARGET CUDA::cudart_static AND TARGET CUDA::cufft)
  target_compile_definitions(analyzer PRIVATE WITH_CUDA)
  target_link_libraries(analyzer PRIVATE CUDA::cudart_static CUDA::cufft)
endif()
