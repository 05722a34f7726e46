find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The tsan preset has no compiler, so its bundles are made in the default build.
if(CCC_BUILD_COMPILER)
  add_executable(instrument-bundle Instrument.cpp)
  target_compile_options(instrument-bundle PRIVATE -O0)
  target_link_libraries(instrument-bundle PRIVATE ccc-codegen-gpu ccc-driver
                        ccc-llvm)
  set_target_properties(instrument-bundle PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/bin)

  function(ccc_instrument_bundle input output)
    add_custom_command(
      OUTPUT ${output}
      COMMAND instrument-bundle ${input} ${output} ${ARGN}
      DEPENDS instrument-bundle ${input}
      VERBATIM)
    target_sources(tsan-bundles PRIVATE ${output})
  endfunction()
  add_custom_target(tsan-bundles ALL)
  add_dependencies(tsan-bundles ccc-builtin-schedules)
  ccc_instrument_bundle(${CCC_BUILTIN_BUNDLE}
                        ${PROJECT_BINARY_DIR}/share/ccc/builtin-tsan.cccb)

  # A schedule that only copies, since its kernel is quick to compile.
  set(schedule ${PROJECT_SOURCE_DIR}/schedules/allgather/ring.mlir)
  add_custom_command(
    OUTPUT host.cccb
    COMMAND ccc-compiler compile ${schedule} --ranks 2 -o host.cccb
    DEPENDS ccc-compiler ${schedule}
    VERBATIM)
  ccc_instrument_bundle(host.cccb right.cccb)
  foreach(fault release acquire barrier)
    ccc_instrument_bundle(host.cccb no-${fault}.cccb ${fault})
  endforeach()

  add_test(NAME kernels-builtin COMMAND Python3::Interpreter -B
           ${CMAKE_CURRENT_SOURCE_DIR}/test_builtin.py --verbose)
  set_tests_properties(kernels-builtin PROPERTIES TIMEOUT 60
                       ENVIRONMENT BUNDLE=${CCC_BUILTIN_BUNDLE})
elseif(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread" AND TARGET ccc-emulated-cuda)
  cmake_path(SET bundles NORMALIZE ${CCC_BUILTIN_BUNDLE}/../../../test/kernels)
  add_test(NAME kernels-faults COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/test_faults.py --verbose)
  set_tests_properties(kernels-faults PROPERTIES TIMEOUT 900
                       ENVIRONMENT "CCC=$<TARGET_FILE:ccc>;BUNDLES=${bundles}")
endif()
