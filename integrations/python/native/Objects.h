// The extension's two types, Handle and Request. _native.pyi describes them.

#ifndef CCC_INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H
#define CCC_INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H

#include "integrations/python/native/Interpreter.h"

namespace ccc::python {

bool addTypes(PyObject *module);
/// Owns `comm`, even if it fails.
PyObject *makeHandle(cccComm_t comm, PyObject *makeError);

} // namespace ccc::python

#endif // CCC_INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H
