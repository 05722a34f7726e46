add_subdirectory(base)
add_subdirectory(bootstrap)
add_subdirectory(transport)
add_subdirectory(engine)
