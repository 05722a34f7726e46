add_library(fuzz-target OBJECT Target.cpp)
target_link_libraries(fuzz-target PUBLIC ccc-format)
target_compile_definitions(fuzz-target PUBLIC
                           CCC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_library(fuzz-replay OBJECT Replay.cpp)
add_custom_target(fuzzers)

# ccc_add_fuzzer(NAME SOURCE LIBRARY...) makes test/bin/fuzz-NAME. SOURCE
# defines what Target.h asks for. Findings are kept in regressions/NAME/, and
# NAME.dict may list words for libFuzzer to try.
function(ccc_add_fuzzer name source)
  set(program fuzz-${name})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE fuzz-target ${ARGN})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/test/bin)
  add_dependencies(fuzzers ${program})
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_link_libraries(${program} PRIVATE fuzz-replay)
  # Its time goes into compiling, not into running.
  target_compile_options(${program} PRIVATE -O0)
  add_test(NAME ${program} COMMAND ${program} test/fuzz/regressions/${name})
  set_tests_properties(${program} PROPERTIES LABELS fuzz TIMEOUT 300)
endfunction()

ccc_add_fuzzer(bundle BundleFuzzer.cpp ccc-builtin-bundle ccc-bundle-report)
ccc_add_fuzzer(bytecode BytecodeFuzzer.cpp ccc-builtin-bundle)
ccc_add_fuzzer(msccl MscclFuzzer.cpp ccc-import)
ccc_add_fuzzer(topology TopologyFuzzer.cpp ccc-routing)
ccc_add_fuzzer(tuning TuningFuzzer.cpp ccc-catalog)
ccc_add_fuzzer(wire WireFuzzer.cpp ccc-geography)
if(CCC_BUILD_COMPILER)
  ccc_add_fuzzer(schedule ScheduleFuzzer.cpp ccc-driver)
  target_sources(fuzz-schedule PRIVATE WordMutator.cpp)
endif()
