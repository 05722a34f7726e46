// What the extension needs of CPython's stable ABI: references, the GIL, errors
// and conversions. All of it is called with the GIL.

#ifndef CCC_INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H
#define CCC_INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H

#include <Python.h>

#include "integrations/python/native/Call.h"

#include <exception>
#include <memory>
#include <optional>

namespace ccc::python {

struct DropReference {
  void operator()(PyObject *object) const { Py_DecRef(object); }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

inline Reference share(PyObject *object) {
  return Reference(Py_NewRef(object));
}
inline PyObject *none() { return Py_NewRef(Py_None); }

/// No destructor takes the GIL back: at shutdown, Python unwinds a daemon
/// thread that asks for it.
template <typename Body>
auto withoutGil(Body &&body) {
  std::optional<decltype(body())> result;
  std::exception_ptr exception;
  PyThreadState *state = PyEval_SaveThread();
  try {
    result.emplace(body());
  } catch (const std::exception &) {
    exception = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (exception)
    std::rethrow_exception(exception);
  return std::move(*result);
}

/// Makes `Function` fit for a method table: it turns exceptions into Python's.
template <auto Function, typename... Arguments>
PyObject *guarded(Arguments... arguments) {
  try {
    return Function(arguments...);
  } catch (const std::bad_alloc &) {
    return PyErr_NoMemory();
  } catch (const std::exception &exception) {
    PyErr_SetString(PyExc_RuntimeError, exception.what());
    return nullptr;
  }
}

/// An entry of a method table, for a function that takes a tuple.
template <auto Function>
constexpr PyMethodDef method(const char *name) {
  return {name, guarded<Function, PyObject *, PyObject *>, METH_VARARGS,
          nullptr};
}

/// Raises `makeError(code, message)`, and returns null.
PyObject *raiseError(PyObject *makeError, const Error &error);
inline PyObject *noneOrRaise(PyObject *makeError, const Status &status) {
  return status ? none() : raiseError(makeError, status.error());
}

// These return false once they have raised.
bool readInteger(PyObject *object, int &value);
/// `list` holds tuples of Call's fields, each of which may end early.
bool readCalls(PyObject *list, int ranks, std::vector<Call> &calls);

} // namespace ccc::python

#endif // CCC_INTEGRATIONS_PYTHON_NATIVE_INTERPRETER_H
