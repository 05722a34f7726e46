# What differs when pip builds the wheel, whose package folder is the install
# prefix. It must run where only the system's C and C++ libraries are.

# conda-forge's C++ library is newer than the system's may be. Its compiler's
# own configuration would have the loader search pip's temporary folder.
if(CCC_CONDA_PREFIX)
  set(standalone -static-libstdc++ -static-libgcc
      LINKER:--exclude-libs,libstdc++.a --no-default-config
      --sysroot=${CCC_CONDA_PREFIX}/x86_64-conda-linux-gnu/sysroot
      -L${CCC_CONDA_PREFIX}/lib)
endif()

set(shipped ccc ccc-runtime ccc-mpi ccc-nccl ccc-rccl ccc-emulated-cuda
    ccc-emulated-hip ccc-python ${mpi_adapters})
add_custom_target(ccc-wheel)
foreach(target IN LISTS shipped)
  if(TARGET ${target})
    add_dependencies(ccc-wheel ${target})
    target_link_options(${target} PRIVATE ${standalone})
  endif()
endforeach()

# A wheel has no symbolic links, so each name would be a copy.
set_property(TARGET ccc-runtime PROPERTY VERSION)

# Where there was no archive to link.
foreach(library IN ITEMS ${CCC_EXPAT_LIBRARY} ${CCC_SODIUM_LIBRARY})
  if(NOT library MATCHES "\\.a$")
    file(REAL_PATH ${library} file)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${file})
    install(FILES ${file} RENAME ${soname} TYPE LIB COMPONENT runtime)
  endif()
endforeach()
