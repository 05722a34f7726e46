add_executable(gpu-targets Main.cpp Nccl.cpp)
target_link_libraries(gpu-targets PRIVATE ccc-bench ${CMAKE_DL_LIBS})
