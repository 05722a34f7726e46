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
endif()
