# Chooses the compilers and where dependencies are found, before project().

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

# pip builds a copy of the sources, for which nobody has run the script.
if(SKBUILD)
  execute_process(COMMAND ${root}/scripts/setup --wheel
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

# scripts/setup makes it where apt cannot serve.
set(conda ${root}/.cache/conda)
if(EXISTS ${conda}/installed)
  set(CCC_CONDA_PREFIX ${conda})
  list(PREPEND CMAKE_PREFIX_PATH ${conda} ${conda}/hip-devel
       ${conda}/libpmix-devel)
  list(PREPEND CMAKE_PROGRAM_PATH ${conda}/libexec/llvm)
  # Its compiler has a C library of its own, which the system's would shadow.
  list(APPEND CMAKE_IGNORE_PATH /usr/include /include)
  set(ENV{PATH} "${conda}/bin:$ENV{PATH}")
  # Its mpicc would call a GCC that is not there.
  set(ENV{OMPI_CC} clang)
endif()

# Clang builds this several times as fast as GCC, with precompiled headers.
if(CCC_USE_CLANG AND NOT CMAKE_CXX_COMPILER)
  find_program(CCC_CLANG clang-22)
  find_program(CCC_CLANGXX NAMES clang++-22 clang++ NAMES_PER_DIR)
  if(NOT CCC_CLANG OR NOT CCC_CLANGXX)
    message(FATAL_ERROR "There is no clang-22. Run scripts/setup.")
  endif()
  set(CMAKE_C_COMPILER ${CCC_CLANG})
  set(CMAKE_CXX_COMPILER ${CCC_CLANGXX})
endif()
