# A user's project, built against an installed ccc.
cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(ccc 0.1 REQUIRED)
add_executable(allreduce ../../../examples/allreduce.c)
target_link_libraries(allreduce PRIVATE ccc::ccc)
