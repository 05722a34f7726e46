#include "integrations/python/native/Objects.h"

#include "integrations/python/native/Driver.h"

#include <algorithm>

namespace ccc::python {
namespace {

/// A Python object that holds a `State`. The GIL guards it.
template <typename State>
struct Object {
  PyObject header;
  State state;

  static inline PyTypeObject *type = nullptr;

  static State &of(PyObject *object) {
    return reinterpret_cast<Object *>(object)->state;
  }
  static PyObject *make(State &&state) {
    PyObject *object = PyType_GenericAlloc(type, 0);
    if (object)
      new (&of(object)) State(std::move(state));
    return object;
  }
  static void destroy(PyObject *object) {
    of(object).end();
    of(object).~State();
    PyObject_Free(object);
    Py_DecRef(reinterpret_cast<PyObject *>(type));
  }
  static bool addType(PyObject *module, const char *name,
                      PyMethodDef *methods) {
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
                           {Py_tp_methods, methods},
                           {}};
    PyType_Spec spec{name, sizeof(Object), 0,
                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                     slots};
    type = reinterpret_cast<PyTypeObject *>(PyType_FromSpec(&spec));
    return type && PyModule_AddType(module, type) == 0;
  }
};

struct Handle {
  /// The owners of an operation's buffers, which must outlive it.
  struct Loan {
    std::shared_ptr<Operation> operation;
    Reference owners;
  };

  std::unique_ptr<Driver> driver;
  Reference makeError;
  int ranks = 0;
  std::vector<Loan> loans;
  uint64_t finishedAtLastLook = 0;

  PyObject *raise(const Error &error) const {
    return raiseError(makeError.get(), error);
  }
  PyObject *report(const Status &status) const {
    return noneOrRaise(makeError.get(), status);
  }

  /// False once it has raised.
  bool isUsable() const {
    if (!driver->isInherited())
      return true;
    raise({cccInvalidUsage,
           "a forked child cannot use its parent's communicator"});
    return false;
  }

  void returnLoans() {
    if (loans.empty() ||
        std::exchange(finishedAtLastLook, driver->finished()) ==
            finishedAtLastLook)
      return;
    // Dropping an owner runs Python code, which may come back here.
    std::vector<Reference> owners;
    owners.reserve(loans.size());
    for (Loan &loan : loans)
      if (loan.operation->isDone())
        owners.push_back(std::move(loan.owners));
    std::erase_if(loans, [](const Loan &loan) { return !loan.owners; });
  }

  /// Whether it was done in time; nothing if a signal's handler has raised.
  std::optional<bool> await(const Operation &operation, Seconds limit) const {
    constexpr Seconds kBetweenSignals{0.05};
    for (; !operation.isDone(); limit -= kBetweenSignals) {
      if (withoutGil([&] {
            return driver->await(operation, std::min(limit, kBetweenSignals));
          }))
        break;
      if (PyErr_CheckSignals() != 0)
        return std::nullopt;
      if (!(limit > kBetweenSignals))
        return false;
    }
    return true;
  }

  template <typename Body>
  Status exclusively(Body &&body) const {
    return withoutGil([&] { return driver->exclusively(body); });
  }

  void end() {
    if (driver->isInherited())
      std::ignore = driver.release();
    else
      std::ignore =
          withoutGil([&] { return driver->close(/*patient=*/false); });
  }
};
using HandleObject = Object<Handle>;

struct Request {
  Reference handle;
  std::shared_ptr<Operation> operation;

  void end() {}
};
using RequestObject = Object<Request>;

PyObject *listEnvelopes(const Operation &operation) {
  Reference list(PyTuple_New(std::ssize(operation.envelopes)));
  Py_ssize_t index = 0;
  for (auto [peer, tag, count] : operation.envelopes) {
    PyObject *item = list ? Py_BuildValue("iin", peer, tag, count) : nullptr;
    if (!item)
      return nullptr;
    PyTuple_SetItem(list.get(), index++, item);
  }
  return list.release();
}

PyObject *runCalls(Handle &handle, PyObject *arguments) {
  PyObject *list = nullptr;
  double timeout = 0;
  std::vector<Call> calls;
  if (!PyArg_ParseTuple(arguments, "Od", &list, &timeout) ||
      !readCalls(list, handle.ranks, calls))
    return nullptr;
  auto started = withoutGil([&] {
    auto result = handle.driver->start(calls, timeout, /*inBackground=*/false);
    // Most calls end here, and so take the GIL only once.
    if (result)
      handle.driver->await(**result, Seconds(0.01));
    return result;
  });
  if (!started)
    return handle.raise(started.error());
  const Operation &operation = **started;
  if (!handle.await(operation, Seconds::max())) {
    // The caller's buffers are about to go, and only this takes a call back.
    withoutGil([&] {
      handle.driver->abort();
      return handle.driver->await(operation, Seconds::max());
    });
    return nullptr;
  }
  handle.returnLoans();
  return operation.outcome ? listEnvelopes(operation)
                           : handle.raise(operation.outcome.error());
}

PyObject *startCalls(PyObject *self, PyObject *arguments) {
  Handle &handle = HandleObject::of(self);
  PyObject *list = nullptr, *owners = nullptr;
  double timeout = 0;
  std::vector<Call> calls;
  if (!handle.isUsable() ||
      !PyArg_ParseTuple(arguments, "OdO", &list, &timeout, &owners) ||
      !readCalls(list, handle.ranks, calls))
    return nullptr;
  handle.returnLoans();
  auto started = withoutGil([&] {
    return handle.driver->start(calls, timeout, /*inBackground=*/true);
  });
  if (!started)
    return handle.raise(started.error());
  if (!(*started)->isDone()) {
    // If there is no memory for the loan, the owners leak rather than go.
    Py_IncRef(owners);
    handle.loans.emplace_back(*started).owners.reset(owners);
  }
  return RequestObject::make({share(self), *started});
}

PyObject *launchCalls(Handle &handle, PyObject *arguments) {
  PyObject *list = nullptr, *number = nullptr;
  std::vector<Call> calls;
  if (!PyArg_ParseTuple(arguments, "OO", &list, &number) ||
      !readCalls(list, handle.ranks, calls))
    return nullptr;
  cccStream_t stream = PyLong_AsVoidPtr(number);
  if (PyErr_Occurred())
    return nullptr;
  return handle.report(
      withoutGil([&] { return handle.driver->launch(calls, stream); }));
}

template <typename Derive>
PyObject *makeChild(Handle &handle, Derive &&derive) {
  cccComm_t child = nullptr;
  if (Status status = handle.exclusively(
          [&](cccComm_t comm) { return derive(comm, &child); });
      !status)
    return handle.raise(status.error());
  return child ? makeHandle(child, handle.makeError.get()) : none();
}

PyObject *splitHandle(Handle &handle, PyObject *arguments) {
  int color = 0, key = 0;
  if (!PyArg_ParseTuple(arguments, "ii", &color, &key))
    return nullptr;
  return makeChild(handle, [&](cccComm_t comm, cccComm_t *child) {
    return cccCommSplit(comm, color, key, child, nullptr);
  });
}

bool readRanks(PyObject *tuple, std::vector<int> &ranks) {
  ranks.resize(PyTuple_Size(tuple));
  for (Py_ssize_t index = 0; index < std::ssize(ranks); ++index)
    if (!readInteger(PyTuple_GetItem(tuple, index), ranks[index]))
      return false;
  return true;
}

PyObject *takeSubset(Handle &handle, PyObject *arguments) {
  std::vector<int> ranks;
  if (!readRanks(arguments, ranks))
    return nullptr;
  return makeChild(handle, [&](cccComm_t comm, cccComm_t *child) {
    return cccCommSubset(comm, static_cast<int>(ranks.size()), ranks.data(),
                         child, nullptr);
  });
}

PyObject *shrinkHandle(Handle &handle, PyObject *arguments) {
  std::vector<int> excluded;
  if (!readRanks(arguments, excluded))
    return nullptr;
  return makeChild(handle, [&](cccComm_t comm, cccComm_t *child) {
    return cccCommShrink(comm, static_cast<int>(excluded.size()),
                         excluded.data(), CCC_SHRINK_GONE, child, nullptr);
  });
}

PyObject *describePlace(Handle &handle, PyObject *) {
  int rank = 0, device = 0;
  cccNodeInfo_t info{sizeof info};
  std::string transport;
  Status status = handle.exclusively([&](cccComm_t comm) {
    cccCommUserRank(comm, &rank);
    cccCommDevice(comm, &device);
    cccResult_t result = cccCommGetNodeInfo(comm, &info);
    if (result == cccSuccess)
      transport = info.transport;
    return result;
  });
  if (!status)
    return handle.raise(status.error());
  return Py_BuildValue("iii(iiiis)", rank, handle.ranks, device, info.nodes,
                       info.node, info.localRanks, info.localRank,
                       transport.c_str());
}

PyObject *describeLastCall(Handle &handle, PyObject *) {
  cccCallInfo_t info{sizeof info};
  // Another thread may close the communicator, and with it the strings.
  std::string schedule, protocol, kernel;
  Status status = handle.exclusively([&](cccComm_t comm) {
    cccResult_t result = cccCommGetLastCall(comm, &info);
    if (result == cccSuccess) {
      schedule = info.schedule;
      protocol = info.protocol;
      kernel = info.kernel ? info.kernel : "";
    }
    return result;
  });
  if (!status)
    return handle.raise(status.error());
  return Py_BuildValue("ssiiz", schedule.c_str(), protocol.c_str(), info.slices,
                       info.channels,
                       kernel.empty() ? nullptr : kernel.c_str());
}

PyObject *findOperator(Handle &handle, PyObject *arguments) {
  const char *name = nullptr;
  if (!PyArg_ParseTuple(arguments, "s", &name))
    return nullptr;
  cccRedOp_t op = cccSum;
  cccRedOpInfo_t info{sizeof info};
  Status status = handle.exclusively([&](cccComm_t comm) {
    cccResult_t result = cccRedOpFind(&op, name, comm);
    return result == cccSuccess ? cccRedOpGetInfo(op, comm, &info) : result;
  });
  if (!status)
    return handle.raise(status.error());
  Reference fields(PyTuple_New(info.fields));
  for (int index = 0; fields && index < info.fields; ++index) {
    PyObject *field =
        Py_BuildValue("in", info.fieldTypes[index], info.fieldOffsets[index]);
    if (!field)
      return nullptr;
    PyTuple_SetItem(fields.get(), index, field);
  }
  return Py_BuildValue("inO", op, info.elementSize, fields.get());
}

PyObject *registerBuffer(Handle &handle, PyObject *arguments) {
  PyObject *number = nullptr;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(arguments, "On", &number, &bytes))
    return nullptr;
  void *buffer = PyLong_AsVoidPtr(number), *registration = nullptr;
  if (PyErr_Occurred())
    return nullptr;
  Status status = handle.exclusively([&](cccComm_t comm) {
    return cccCommRegister(comm, buffer, bytes, &registration);
  });
  return status ? PyLong_FromVoidPtr(registration)
                : handle.raise(status.error());
}

PyObject *deregisterBuffer(Handle &handle, PyObject *arguments) {
  PyObject *number = nullptr;
  if (!PyArg_ParseTuple(arguments, "O", &number))
    return nullptr;
  void *registration = PyLong_AsVoidPtr(number);
  if (PyErr_Occurred())
    return nullptr;
  return handle.report(handle.exclusively(
      [&](cccComm_t comm) { return cccCommDeregister(comm, registration); }));
}

PyObject *checkHealth(Handle &handle, PyObject *) {
  return handle.report(withoutGil([&] { return handle.driver->health(); }));
}

PyObject *abortHandle(Handle &handle, PyObject *) {
  return handle.report(withoutGil([&] {
    handle.driver->abort();
    return Status();
  }));
}

PyObject *closeHandle(Handle &handle, PyObject *arguments) {
  int patient = 0;
  if (!PyArg_ParseTuple(arguments, "p", &patient))
    return nullptr;
  Status status = withoutGil([&] { return handle.driver->close(patient); });
  handle.returnLoans();
  return handle.report(status);
}

template <auto Function>
PyObject *onHandle(PyObject *self, PyObject *arguments) {
  Handle &handle = HandleObject::of(self);
  return handle.isUsable() ? Function(handle, arguments) : nullptr;
}

PyObject *isRequestDone(PyObject *self, PyObject *) {
  return PyBool_FromLong(RequestObject::of(self).operation->isDone());
}

PyObject *awaitRequest(PyObject *self, PyObject *arguments) {
  const Request &request = RequestObject::of(self);
  Handle &handle = HandleObject::of(request.handle.get());
  double seconds = 0;
  if (!handle.isUsable() || !PyArg_ParseTuple(arguments, "d", &seconds))
    return nullptr;
  const Operation &operation = *request.operation;
  std::optional<bool> isDone = handle.await(operation, Seconds(seconds));
  if (!isDone)
    return nullptr;
  if (!*isDone)
    return none();
  handle.returnLoans();
  return operation.outcome ? listEnvelopes(operation)
                           : handle.raise(operation.outcome.error());
}

PyObject *notifyOfRequest(PyObject *self, PyObject *arguments) {
  const Request &request = RequestObject::of(self);
  Handle &handle = HandleObject::of(request.handle.get());
  int eventFile = -1;
  if (!handle.isUsable() || !PyArg_ParseTuple(arguments, "i", &eventFile))
    return nullptr;
  return handle.report(withoutGil([&] {
    handle.driver->notify(*request.operation, eventFile);
    return Status();
  }));
}

PyMethodDef handleMethods[] = {method<onHandle<runCalls>>("run"),
                               method<startCalls>("start"),
                               method<onHandle<launchCalls>>("launch"),
                               method<onHandle<splitHandle>>("split"),
                               method<onHandle<takeSubset>>("subset"),
                               method<onHandle<shrinkHandle>>("shrink"),
                               method<onHandle<describePlace>>("place"),
                               method<onHandle<describeLastCall>>("last_call"),
                               method<onHandle<findOperator>>("find_operator"),
                               method<onHandle<registerBuffer>>("register"),
                               method<onHandle<deregisterBuffer>>("deregister"),
                               method<onHandle<checkHealth>>("check"),
                               method<onHandle<abortHandle>>("abort"),
                               method<onHandle<closeHandle>>("close"),
                               {}};

PyMethodDef requestMethods[] = {method<isRequestDone>("done"),
                                method<awaitRequest>("wait"),
                                method<notifyOfRequest>("notify"),
                                {}};

} // namespace

bool addTypes(PyObject *module) {
  return HandleObject::addType(module, "ccc._native.Handle", handleMethods) &&
         RequestObject::addType(module, "ccc._native.Request", requestMethods);
}

PyObject *makeHandle(cccComm_t comm, PyObject *makeError) {
  std::unique_ptr<cccComm, decltype(&cccCommAbort)> owner(comm, cccCommAbort);
  Handle handle{std::make_unique<Driver>(comm), share(makeError)};
  cccCommCount(owner.release(), &handle.ranks);
  return HandleObject::make(std::move(handle));
}

} // namespace ccc::python
