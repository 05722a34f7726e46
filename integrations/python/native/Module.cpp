// ccc._native: its functions and its constants. _native.pyi describes them.

#include "integrations/python/native/Objects.h"

#include <cstring>
#include <initializer_list>
#include <utility>

namespace ccc::python {
namespace {

PyObject *libraryVersion(PyObject *, PyObject *) {
  int version = 0;
  cccGetVersion(&version);
  return PyLong_FromLong(version);
}

PyObject *makeUniqueId(PyObject *, PyObject *arguments) {
  PyObject *makeError = nullptr;
  if (!PyArg_ParseTuple(arguments, "O", &makeError))
    return nullptr;
  cccUniqueId id;
  Status status = withoutGil([&] { return statusOf(cccGetUniqueId(&id)); });
  return status ? PyBytes_FromStringAndSize(id.internal, sizeof id.internal)
                : raiseError(makeError, status.error());
}

PyObject *joinJob(PyObject *, PyObject *arguments) {
  PyObject *makeError = nullptr;
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  const char *bytes = nullptr;
  Py_ssize_t length = 0;
  int rank = 0, ranks = 0;
  if (!PyArg_ParseTuple(arguments, "O(yzdzzp)|y#ii", &makeError,
                        &config.bundles, &config.schedule,
                        &config.timeoutSeconds, &config.device, &config.node,
                        &config.reproducible, &bytes, &length, &rank, &ranks))
    return nullptr;
  if (!*config.bundles)
    config.bundles = nullptr;
  cccUniqueId id{};
  if (bytes && length != CCC_UNIQUE_ID_BYTES)
    return PyErr_Format(PyExc_ValueError, "a unique id has %d bytes, not %zd",
                        CCC_UNIQUE_ID_BYTES, length);
  if (bytes)
    std::memcpy(id.internal, bytes, sizeof id.internal);
  cccComm_t comm = nullptr;
  Status status = withoutGil([&] {
    return statusOf(bytes
                        ? cccCommInitRankConfig(&comm, ranks, id, rank, &config)
                        : cccCommInitFromEnv(&comm, &config));
  });
  return status ? makeHandle(comm, makeError)
                : raiseError(makeError, status.error());
}

PyObject *allocateOnHost(PyObject *, PyObject *arguments) {
  PyObject *makeError = nullptr;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(arguments, "On", &makeError, &bytes))
    return nullptr;
  void *buffer = nullptr;
  Status status =
      withoutGil([&] { return statusOf(cccHostAlloc(&buffer, bytes)); });
  return status ? PyLong_FromVoidPtr(buffer)
                : raiseError(makeError, status.error());
}

PyObject *freeOnHost(PyObject *, PyObject *arguments) {
  PyObject *makeError = nullptr, *number = nullptr;
  if (!PyArg_ParseTuple(arguments, "OO", &makeError, &number))
    return nullptr;
  void *buffer = PyLong_AsVoidPtr(number);
  return PyErr_Occurred()
             ? nullptr
             : noneOrRaise(makeError, statusOf(cccHostFree(buffer)));
}

bool addTable(PyObject *module, const char *name,
              std::initializer_list<std::pair<const char *, int>> entries) {
  Reference table(PyDict_New());
  if (!table)
    return false;
  for (auto [key, value] : entries) {
    Reference number(PyLong_FromLong(value));
    if (!number || PyDict_SetItemString(table.get(), key, number.get()) != 0)
      return false;
  }
  return PyModule_AddObjectRef(module, name, table.get()) == 0;
}

bool addConstants(PyObject *module) {
#define CCC_ENTRY(name) {#name, static_cast<int>(Function::name)},
  return addTable(module, "FUNCTIONS", {CCC_PYTHON_FUNCTIONS(CCC_ENTRY)}) &&
#undef CCC_ENTRY
         addTable(module, "DATATYPES",
                  {{"int8", cccInt8},
                   {"uint8", cccUint8},
                   {"int16", cccInt16},
                   {"uint16", cccUint16},
                   {"int32", cccInt32},
                   {"uint32", cccUint32},
                   {"int64", cccInt64},
                   {"uint64", cccUint64},
                   {"float8_e4m3fn", cccFloat8e4m3},
                   {"float8_e5m2", cccFloat8e5m2},
                   {"float16", cccFloat16},
                   {"bfloat16", cccBfloat16},
                   {"float32", cccFloat32},
                   {"float64", cccFloat64},
                   {"float128", cccFloat128},
                   {"longdouble", cccLongDouble},
                   {"complex64", cccComplex64},
                   {"complex128", cccComplex128}}) &&
         addTable(module, "OPERATORS",
                  {{"sum", cccSum},
                   {"prod", cccProd},
                   {"max", cccMax},
                   {"min", cccMin},
                   {"avg", cccAvg},
                   {"band", cccBitAnd},
                   {"bor", cccBitOr},
                   {"bxor", cccBitXor},
                   {"land", cccLogicalAnd},
                   {"lor", cccLogicalOr},
                   {"lxor", cccLogicalXor}}) &&
         addTable(module, "WIRE_TYPES",
                  {{"bfloat16", cccFloat32AsBfloat16},
                   {"float16", cccFloat32AsFloat16}}) &&
         PyModule_AddIntConstant(module, "RECORD", cccRecord) == 0 &&
         addTable(module, "RESULTS",
                  {{"device", cccDeviceError},
                   {"system", cccSystemError},
                   {"argument", cccInvalidArgument},
                   {"usage", cccInvalidUsage},
                   {"remote", cccRemoteError},
                   {"timeout", cccTimeout}}) &&
         PyModule_AddIntConstant(module, "PREMUL_BY_HOST", kPreMulByHost) ==
             0 &&
         PyModule_AddIntConstant(module, "PREMUL_BY_DEVICE", kPreMulByDevice) ==
             0;
}

PyMethodDef moduleFunctions[] = {
    method<libraryVersion>("version"), method<makeUniqueId>("unique_id"),
    method<joinJob>("join"),           method<allocateOnHost>("host_alloc"),
    method<freeOnHost>("host_free"),   {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "ccc._native", nullptr, -1,
                       moduleFunctions};

} // namespace
} // namespace ccc::python

// NOLINTNEXTLINE(readability-identifier-naming): Python dictates it.
PyMODINIT_FUNC PyInit__native() {
  using namespace ccc::python;
  Reference module(PyModule_Create(&definition));
  return module && addTypes(module.get()) && addConstants(module.get())
             ? module.release()
             : nullptr;
}
