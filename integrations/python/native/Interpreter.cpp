#include "integrations/python/native/Interpreter.h"

#include <utility>

namespace ccc::python {
namespace {

bool readField(PyObject *object, int &value) {
  return readInteger(object, value);
}

bool readField(PyObject *object, size_t &value) {
  value = PyLong_AsSize_t(object);
  return value != SIZE_MAX || !PyErr_Occurred();
}

template <typename Pointee>
bool readField(PyObject *object, Pointee *&pointer) {
  pointer = PyLong_AsVoidPtr(object);
  return pointer || !PyErr_Occurred();
}

bool readField(PyObject *object, Function &function) {
  int number = 0;
  if (!readInteger(object, number))
    return false;
  if (number < 0 || number >= static_cast<int>(Function::End)) {
    PyErr_Format(PyExc_ValueError, "%d is not a function of libccc", number);
    return false;
  }
  function = static_cast<Function>(number);
  return true;
}

bool readField(PyObject *tuple, std::vector<size_t> &table) {
  Py_ssize_t size = PyTuple_Size(tuple);
  if (size < 0)
    return false;
  table.resize(size);
  for (Py_ssize_t index = 0; index < size; ++index)
    if (!readField(PyTuple_GetItem(tuple, index), table[index]))
      return false;
  return true;
}

template <typename... Fields>
bool readFields(PyObject *tuple, Fields &...fields) {
  Py_ssize_t size = PyTuple_Size(tuple), next = 0;
  auto readNext = [&](auto &field) {
    if (next == size)
      return true;
    return readField(PyTuple_GetItem(tuple, next++), field);
  };
  return size >= 0 && (readNext(fields) && ...);
}

bool readCall(PyObject *tuple, int ranks, Call &call) {
  auto &tables = call.tables;
  if (!readFields(tuple, call.function, call.input, call.output, call.count,
                  call.datatype, call.op, call.peer, call.tag, call.factor,
                  tables[0], tables[1], tables[2], tables[3]))
    return false;
  for (const std::vector<size_t> &table : tables) {
    if (table.empty() || std::cmp_equal(table.size(), ranks))
      continue;
    PyErr_Format(PyExc_ValueError, "there are %zu counts for %d ranks",
                 table.size(), ranks);
    return false;
  }
  return true;
}

} // namespace

PyObject *raiseError(PyObject *makeError, const Error &error) {
  // A message may quote a path, which need not be UTF-8.
  Reference exception(PyObject_CallFunction(
      makeError, "iN", static_cast<int>(error.code),
      PyUnicode_DecodeUTF8(error.message.data(), std::ssize(error.message),
                           "replace")));
  if (exception)
    PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(exception.get())),
                    exception.get());
  return nullptr;
}

bool readInteger(PyObject *object, int &value) {
  long wide = PyLong_AsLong(object);
  if (wide == -1 && PyErr_Occurred())
    return false;
  value = static_cast<int>(wide);
  if (value != wide)
    PyErr_Format(PyExc_OverflowError, "%ld does not fit in 32 bits", wide);
  return value == wide;
}

bool readCalls(PyObject *list, int ranks, std::vector<Call> &calls) {
  Py_ssize_t size = PyList_Size(list);
  if (size < 0)
    return false;
  calls.resize(size);
  for (Py_ssize_t index = 0; index < size; ++index) {
    PyObject *tuple = PyList_GetItem(list, index);
    if (!tuple || !readCall(tuple, ranks, calls[index]))
      return false;
  }
  return true;
}

} // namespace ccc::python
