# What `cmake --install` puts where, in the components `runtime`, `dev` and
# `compiler`. Programs and libraries find each other by relative paths, so an
# installation can be moved.

include(CMakePackageConfigHelpers)

set(own_libraries ${CMAKE_INSTALL_LIBDIR}/ccc)

# Installs those of the targets that this build has.
function(ccc_install folder component)
  file(RELATIVE_PATH to_libraries /${folder} /${CMAKE_INSTALL_LIBDIR})
  foreach(target IN LISTS ARGN)
    if(NOT TARGET ${target})
      continue()
    endif()
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH
                 $ORIGIN/${to_libraries})
    if(NOT SKBUILD)
      set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
    if(target STREQUAL "ccc-runtime")
      set(exported EXPORT ccc)
    endif()
    install(TARGETS ${target} ${exported}
            RUNTIME DESTINATION ${folder} COMPONENT ${component}
            LIBRARY DESTINATION ${folder} COMPONENT ${component}
                    NAMELINK_COMPONENT dev)
    unset(exported)
  endforeach()
endfunction()

if(TARGET ccc-mpi)
  get_property(mpi_adapters TARGET ccc-mpi PROPERTY CCC_ADAPTERS)
endif()
ccc_install(${CMAKE_INSTALL_BINDIR} runtime ccc)
ccc_install(${CMAKE_INSTALL_LIBDIR} runtime ccc-runtime ccc-mpi)
ccc_install(${own_libraries} runtime ccc-nccl ccc-rccl ${mpi_adapters})
ccc_install(${own_libraries}/emulator runtime ccc-emulated-cuda
            ccc-emulated-hip)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}
        COMPONENT runtime)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime)

if(CCC_BUILD_COMPILER)
  ccc_install(${CMAKE_INSTALL_BINDIR} compiler ccc-compiler)
  install(PROGRAMS tools/ccc-compiler/ccc-lsp TYPE BIN COMPONENT compiler)
  # Users' files may import these.
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ccc/schedules
          DESTINATION share/ccc COMPONENT compiler)
endif()

install(FILES runtime/include/ccc.h TYPE INCLUDE COMPONENT dev)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ccc)
set_property(TARGET ccc-runtime PROPERTY EXPORT_NAME ccc)
install(EXPORT ccc NAMESPACE ccc:: FILE cccConfig.cmake DESTINATION ${package}
        COMPONENT dev)
# A program written against one release works with every later one.
write_basic_package_version_file(cccConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cccConfigVersion.cmake
        DESTINATION ${package} COMPONENT dev)

file(RELATIVE_PATH to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
file(CONFIGURE OUTPUT ccc.pc @ONLY CONTENT [[
prefix=${pcfiledir}/@to_prefix@
libdir=${prefix}/@CMAKE_INSTALL_LIBDIR@
includedir=${prefix}/@CMAKE_INSTALL_INCLUDEDIR@

Name: ccc
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Libs: -L${libdir} -lccc
Cflags: -I${includedir}
]])
install(FILES ${PROJECT_BINARY_DIR}/ccc.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT dev)
