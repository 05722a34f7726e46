add_library(ccc-launch STATIC
  Handover.cpp
  Origin.cpp
  Place.cpp
  Pmi.cpp
  Pmix.cpp
  TorchStore.cpp
  Wire.cpp
)
target_link_libraries(ccc-launch PUBLIC ccc-base
                      PRIVATE ccc-bootstrap ccc-socket ${CMAKE_DL_LIBS})

# Only the header: the library is loaded if a launcher calls for it.
find_path(CCC_PMIX_INCLUDE_DIR pmix.h
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
if(CCC_PMIX_INCLUDE_DIR)
  target_include_directories(ccc-launch SYSTEM PRIVATE ${CCC_PMIX_INCLUDE_DIR})
  set_source_files_properties(Pmix.cpp PROPERTIES COMPILE_DEFINITIONS
                              CCC_HAS_PMIX)
else()
  message(WARNING "pmix.h was not found, so jobs on several machines need "
          "CCC_SECRET under Open MPI and srun --mpi=pmix. Run scripts/setup, "
          "or set CCC_PMIX_INCLUDE_DIR.")
endif()
