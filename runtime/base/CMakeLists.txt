add_library(ccc-base STATIC
  Backoff.cpp
  Defaults.cpp
  Doorbell.cpp
  Log.cpp
  Mapping.cpp
  PlainText.cpp
  SettingValues.cpp
  Settings.cpp
  SettingsFile.cpp
  Sizes.cpp
  System.cpp
)
target_link_libraries(ccc-base PUBLIC ccc-format Threads::Threads)
# There GNU's iconv.h hides the C library's.
if(CCC_CONDA_PREFIX)
  target_link_libraries(ccc-base PRIVATE ${CCC_CONDA_PREFIX}/lib/libiconv.a)
endif()
