# The Python package. The build stages it in build/python, for PYTHONPATH.

# What has threads is apart from Python, so that the sanitizers can run it.
add_library(ccc-python-driver STATIC native/Call.cpp native/Driver.cpp)
target_link_libraries(ccc-python-driver PUBLIC ccc-runtime tl::expected
                      Threads::Threads)

# The interpreter has no sanitizer's runtime.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python3 3.10 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python3_Development.Module_FOUND)
  message(STATUS "Python's headers were not found, so its package is left out")
  return()
endif()

set(stage ${PROJECT_BINARY_DIR}/python)
add_library(ccc-python MODULE native/Interpreter.cpp native/Module.cpp
            native/Objects.cpp)
target_compile_definitions(ccc-python PRIVATE Py_LIMITED_API=0x030A0000
                           PY_SSIZE_T_CLEAN)
target_link_libraries(ccc-python PRIVATE ccc-python-driver Python3::Module)
set_target_properties(ccc-python PROPERTIES
  PREFIX ""
  OUTPUT_NAME _native
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${stage}/ccc
  INSTALL_RPATH $ORIGIN/lib)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     ccc/*.py ccc/*.pyi ccc/py.typed)
foreach(module IN LISTS modules)
  add_custom_command(
    OUTPUT ${stage}/${module}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${module}
            ${stage}/${module}
    DEPENDS ${module}
    VERBATIM)
  list(APPEND staged ${stage}/${module})
endforeach()
add_custom_target(ccc-python-modules DEPENDS ${staged})
add_dependencies(ccc-python ccc-python-modules)

# With these, PyTorch finds the staged backend as it finds an installed one.
file(WRITE ${stage}/ccc.dist-info/METADATA
     "Metadata-Version: 2.1\nName: ccc\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${stage}/ccc.dist-info/entry_points.txt
     "[torch.distributed.backends]\nccc = ccc._entry:register\n")

# In a wheel, the package's folder is the install prefix.
if(SKBUILD)
  install(TARGETS ccc-python LIBRARY DESTINATION . COMPONENT python)
  install(DIRECTORY ccc/ DESTINATION . COMPONENT python
          PATTERN __pycache__ EXCLUDE)
endif()
