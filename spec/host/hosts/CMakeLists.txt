# The C hosts that the specs drive. scripts/test builds them, through the target spec-hosts.
add_executable(spec-host main.c world.c buffers.c graphs.c calls.c tensors.c processes.c)
set_target_properties(spec-host PROPERTIES OUTPUT_NAME host ENABLE_EXPORTS ON)
target_include_directories(spec-host SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(spec-host PRIVATE gpugraph::gpugraph Threads::Threads ${CMAKE_DL_LIBS})
if(TARGET CUDA::cudart_static)
  target_compile_definitions(spec-host PRIVATE WITH_CUDA)
  target_link_libraries(spec-host PRIVATE CUDA::cudart_static)
endif()

add_library(spec-peer SHARED peer.c)
set_target_properties(spec-peer PROPERTIES OUTPUT_NAME peer PREFIX "" C_VISIBILITY_PRESET default)
target_link_libraries(spec-peer PRIVATE gpugraph::gpugraph)

add_executable(spec-runtime runtime.c)
set_target_properties(spec-runtime PROPERTIES OUTPUT_NAME runtime ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
target_link_libraries(spec-runtime PRIVATE gpugraph::runtime)

add_custom_target(spec-hosts DEPENDS spec-host spec-peer spec-runtime analyzer generate)

if(TARGET gpugraph-mpi)
  add_executable(spec-mpi-host mpi_host.c)
  set_target_properties(spec-mpi-host PROPERTIES OUTPUT_NAME mpi-host ENABLE_EXPORTS ON)
  target_include_directories(spec-mpi-host SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
  target_link_libraries(spec-mpi-host PRIVATE gpugraph::gpugraph MPI::MPI_C)
  add_dependencies(spec-hosts spec-mpi-host)
endif()
