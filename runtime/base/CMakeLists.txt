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
