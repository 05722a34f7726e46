add_executable(ccc-compiler
  ../ccc/Command.cpp
  ../ccc/draw/Exhibit.cpp
  Commands.cpp
  Main.cpp
  Report.cpp
  Targets.cpp
)
# These only parse options and print, and are slow to optimise.
set_source_files_properties(Main.cpp Report.cpp Targets.cpp
                            PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(ccc-compiler PRIVATE CCC_VERSION="${PROJECT_VERSION}")
find_package(CLI11 REQUIRED)
target_link_libraries(ccc-compiler PRIVATE ccc-driver ccc-codegen-host
                      ccc-codegen-gpu
                      CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(ccc-language-server STATIC
  lsp/Checker.cpp
  lsp/Findings.cpp
  lsp/Server.cpp
)
target_compile_definitions(ccc-language-server PRIVATE
                           CCC_VERSION="${PROJECT_VERSION}")
target_compile_options(ccc-language-server PRIVATE -O0)
target_link_libraries(ccc-language-server PRIVATE ccc-driver ccc-llvm
                      Threads::Threads)
target_link_libraries(ccc-compiler PRIVATE ccc-language-server)
configure_file(ccc-lsp ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ccc-lsp COPYONLY)
