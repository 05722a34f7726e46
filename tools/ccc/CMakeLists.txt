find_package(CLI11 REQUIRED)

# The files that include CLI11. They only parse options, and optimising them
# would triple their build time.
add_library(ccc-command-line OBJECT
  Bench.cpp
  Doctor.cpp
  Draw.cpp
  Import.cpp
  Inspect.cpp
  Main.cpp
  Model.cpp
  Run.cpp
  SharedOptions.cpp
  Topo.cpp
)
target_compile_definitions(ccc-command-line PRIVATE
                           CCC_VERSION="${PROJECT_VERSION}")
target_compile_options(ccc-command-line PRIVATE -O0)
target_link_libraries(ccc-command-line PUBLIC ccc-format PRIVATE CLI11::CLI11
                      nlohmann_json::nlohmann_json)

add_executable(ccc Compiler.cpp)
target_link_libraries(ccc PRIVATE ccc-command-line
                      nlohmann_json::nlohmann_json)

add_library(ccc-launcher STATIC
  Command.cpp
  CoreShares.cpp
  Launcher.cpp
  Processes.cpp
  Self.cpp
)
target_link_libraries(ccc-launcher PUBLIC ccc-bootstrap)
target_link_libraries(ccc PRIVATE ccc-launcher)

add_library(ccc-bundle-report STATIC BundleReport.cpp)
target_link_libraries(ccc-bundle-report PUBLIC ccc-format
                      PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(ccc PRIVATE ccc-bundle-report)
if(TARGET ccc-builtin-bundle)
  set_source_files_properties(Inspect.cpp PROPERTIES
                              COMPILE_DEFINITIONS CCC_HAS_BUILTIN_BUNDLE)
  target_link_libraries(ccc PRIVATE ccc-builtin-bundle)
endif()

add_subdirectory(import)
target_link_libraries(ccc PRIVATE ccc-import-command)

# Pictures are small, so these are built for compile time.
add_library(ccc-graphics STATIC
  Svg.cpp
  draw/Page.cpp
  plot/Curves.cpp
  plot/Plot.cpp
)
target_compile_options(ccc-graphics PRIVATE -O0)
target_link_libraries(ccc-graphics PRIVATE ccc-launcher ccc-topology
                      nlohmann_json::nlohmann_json)

add_library(ccc-schedule-views STATIC
  draw/Captions.cpp
  draw/Chips.cpp
  draw/Draw.cpp
  draw/Exhibit.cpp
  draw/Finder.cpp
  draw/Flow.cpp
  draw/Steps.cpp
  draw/Timeline.cpp
)
target_compile_options(ccc-schedule-views PRIVATE -O0)
target_link_libraries(ccc-schedule-views PRIVATE ccc-graphics
                      ccc-model-commands ccc-node-views)
target_link_libraries(ccc PRIVATE ccc-schedule-views)

add_library(ccc-node-views STATIC
  topo/NodeDrawing.cpp
  topo/NodeJson.cpp
  topo/NodeText.cpp
  topo/Show.cpp
  topo/Views.cpp
)
target_link_libraries(ccc-node-views PRIVATE ccc-graphics ccc-launcher
                      ccc-topology nlohmann_json::nlohmann_json)
target_link_libraries(ccc PRIVATE ccc-node-views)

add_library(ccc-bench STATIC
  bench/FailurePipe.cpp
  bench/GpuJob.cpp
  bench/GpuSide.cpp
  bench/Launched.cpp
  bench/Options.cpp
  bench/Pattern.cpp
  bench/Rank.cpp
  bench/Report.cpp
  bench/Subject.cpp
  bench/Workload.cpp
)
target_link_libraries(ccc-bench PUBLIC ccc-device ccc-format
                      PRIVATE ccc-graphics ccc-runtime
                      nlohmann_json::nlohmann_json)
target_link_libraries(ccc PRIVATE ccc-bench)

add_library(ccc-model-commands STATIC
  model/Calibration.cpp
  model/Choices.cpp
  model/Contest.cpp
  model/Explain.cpp
  model/Scenario.cpp
  model/Simulate.cpp
  model/Trials.cpp
  model/Tune.cpp
)
target_link_libraries(ccc-model-commands PUBLIC ccc-bench ccc-simulator
                      PRIVATE ccc-geography ccc-launcher ccc-runtime
                      nlohmann_json::nlohmann_json)
target_link_libraries(ccc PRIVATE ccc-model-commands)

add_subdirectory(synth)
target_link_libraries(ccc PRIVATE ccc-synth-command)

add_library(ccc-doctor STATIC
  doctor/Examination.cpp
  doctor/Hardware.cpp
  doctor/JobReport.cpp
  doctor/Limits.cpp
  doctor/Network.cpp
  doctor/Software.cpp
  doctor/TrialJobs.cpp
  doctor/Visit.cpp
)
target_compile_options(ccc-doctor PRIVATE -O0)
target_link_libraries(ccc-doctor PRIVATE ccc-bootstrap ccc-catalog
                      ccc-device ccc-launcher
                      ccc-net-verbs ccc-network ccc-topology
                      nlohmann_json::nlohmann_json)
target_link_libraries(ccc PRIVATE ccc-doctor)
