if(CCC_BUILTIN_BUNDLE)
  add_library(ccc-builtin-bundle STATIC BuiltinBundle.cpp)
  target_compile_definitions(ccc-builtin-bundle PRIVATE
                             CCC_BUILTIN_BUNDLE="${CCC_BUILTIN_BUNDLE}")
  set_source_files_properties(BuiltinBundle.cpp PROPERTIES
                              OBJECT_DEPENDS ${CCC_BUILTIN_BUNDLE})
  # ccache cannot see the file that .incbin reads, and a unity build drops
  # OBJECT_DEPENDS.
  set_target_properties(ccc-builtin-bundle PROPERTIES CXX_COMPILER_LAUNCHER ""
                        UNITY_BUILD OFF)
  if(TARGET ccc-builtin-schedules)
    add_dependencies(ccc-builtin-bundle ccc-builtin-schedules)
  endif()
endif()

add_library(ccc-mover-library STATIC MoverLibrary.cpp ScalarMovers.cpp)
# Fusing would change the bits of a complex product, and stop it commuting.
target_compile_options(ccc-mover-library PRIVATE -ffp-contract=off)
target_link_libraries(ccc-mover-library PUBLIC ccc-format
                      PRIVATE ccc-base ${CMAKE_DL_LIBS})

add_library(ccc-catalog STATIC
  Candidate.cpp
  Catalog.cpp
  LoadedBundle.cpp
  ScheduleRequest.cpp
  TuningFile.cpp
)
target_link_libraries(ccc-catalog PUBLIC ccc-base ccc-mover-library
                      PRIVATE ccc-topology)
if(CCC_BUILTIN_BUNDLE)
  target_link_libraries(ccc-catalog PRIVATE ccc-builtin-bundle)
endif()
