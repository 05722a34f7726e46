// An NCCL net plugin over Unix sockets, as awkward as the interface allows and
// strict about its rules. Bytes move only in `test`. Version 12 behaves like an
// RDMA plugin: `isend` gives no request until the peer has posted a receive.
// Version 11 behaves like NCCL's socket plugin, and sends at once. Like
// NVIDIA's plugin for InfiniBand, it fills its table only in `init`.

#include "test/network/Loopback.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/network/plugin/Abi.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <mutex>
#include <span>
#include <string_view>

#define CCC_EXPORT extern "C" __attribute__((visibility("default")))

CCC_EXPORT ccc::test::Loopback cccLoopback;
ccc::test::Loopback cccLoopback;

namespace {

using namespace ccc::net::plugin::abi;
using ccc::FileDescriptor;

constexpr bool kAwaitsReceives = CCC_PLUGIN_VERSION == 12;
constexpr size_t kLongestMessage = 40'000;
constexpr std::array kDevices = {"loop0", "loop1"};
constexpr Code kSystemError = 2, kInternalError = 3, kRemoteError = 6;

std::atomic<Logger> logger;

Code warn(Code code, const char *text) {
  logger.load()(kWarning, ~0UL, __FILE__, __LINE__, "loopback: %s", text);
  return code;
}

Code misuse(const char *text) {
  ++cccLoopback.misuses;
  return warn(kInternalError, text);
}

bool isFailing(std::string_view function) {
  if (auto *observer = cccLoopback.observer.load())
    observer(function);
  const char *failing = cccLoopback.failing;
  return failing && function == failing;
}

Code failAsTold() { return warn(kSystemError, "told to fail"); }

struct Counted {
  Counted() { ++cccLoopback.objects; }
  Counted(const Counted &) = delete;
  ~Counted() { --cccLoopback.objects; }
};

struct IpAddress {
  sockaddr *get() { return reinterpret_cast<sockaddr *>(&name); }

  sockaddr_un name{AF_UNIX};
  socklen_t length = sizeof name;
  int connectCalls = 0;
};
static_assert(sizeof(IpAddress) <= sizeof(Handle));

struct Listener : Counted {
  FileDescriptor socket;
};

struct Registration : Counted {
  std::span<char> bytes;
  int kind = 0;
};

struct Comm;

struct Request {
  Comm *comm = nullptr;
  std::span<char> bytes;
  bool onDevice = false;
  bool isFlush = false;
  /// Precedes the bytes on the socket.
  uint32_t length = 0;
  size_t moved = 0;
};

struct Comm : Counted {
  /// Null unless `key` is this comm's, and covers the bytes.
  const Registration *find(void *key, void *data, size_t bytes) const {
    auto *first = static_cast<char *>(data);
    for (const Registration &each : registrations)
      if (&each == key && first >= each.bytes.data() &&
          first + bytes <= each.bytes.data() + each.bytes.size())
        return &each;
    return nullptr;
  }

  Code start(const Request &request, void **result) {
    auto *free = std::ranges::find(requests, nullptr, &Request::comm);
    if (free == requests.end())
      return misuse("too many requests");
    *result = &(*free = request);
    if (!request.isFlush)
      order[started++ % order.size()] = free;
    return kSuccess;
  }

  /// Every fifth call gets no request.
  bool isBusy() { return ++calls % 5 == 0; }

  FileDescriptor socket;
  bool sends = false;
  std::list<Registration> registrations;
  std::array<Request, kMostRequests> requests;
  std::array<Request *, kMostRequests> order{};
  size_t started = 0;
  size_t finished = 0;
  size_t calls = 0;
};

FileDescriptor makeSocket() {
  return FileDescriptor(
      socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Code init(void **context, uint64_t, Config *config, Logger given,
          Profiler profiler) {
  logger = given;
  if (!config || !profiler)
    return misuse("init lacks an argument");
  if (isFailing("init"))
    return failAsTold();
  *context = new Counted;
  return kSuccess;
}

template <typename T>
Code destroy(void *object) {
  delete static_cast<T *>(object);
  return kSuccess;
}

Code countDevices(int *count) {
  *count = isFailing("devices") ? 0 : kDevices.size();
  return kSuccess;
}

Code getProperties(int device, void *result) {
  *static_cast<Properties<CCC_PLUGIN_VERSION> *>(result) = {
      .name = kDevices.at(device),
      .memoryKinds = kHostMemory |
                     (cccLoopback.offersGpuMemory ? kGpuMemory | kDmabuf : 0),
      .megabits = 1000,
      .mostComms = 1 << 16,
      .mostGroupedReceives = 1,
      .longestMessage = kLongestMessage};
  return kSuccess;
}

Code listenAt(void *context, int device, void *handle, void **result) {
  if (!context || static_cast<size_t>(device) >= kDevices.size())
    return misuse("no such context or device");
  FileDescriptor made = makeSocket();
  auto *address = new (handle) IpAddress;
  // The kernel picks an abstract name.
  if (isFailing("listen") ||
      bind(made.get(), address->get(), sizeof(sa_family_t)) < 0 ||
      listen(made.get(), 1) < 0 ||
      getsockname(made.get(), address->get(), &address->length) < 0)
    return warn(kSystemError, "cannot listen");
  *result = new Listener{{}, std::move(made)};
  return kSuccess;
}

Code connectTo(void *, int device, void *handle, void **result,
               void **offload) {
  *result = *offload = nullptr;
  if (isFailing("connect"))
    return failAsTold();
  auto *address = static_cast<IpAddress *>(handle);
  if (++address->connectCalls < 3)
    return kSuccess;
  if (address->connectCalls > 3)
    return misuse("connect after it has finished");
  FileDescriptor made = makeSocket();
  if (connect(made.get(), address->get(), address->length) < 0)
    return warn(kRemoteError, "cannot connect");
  ++cccLoopback.connections.at(device);
  *result = new Comm{{}, std::move(made), true};
  return kSuccess;
}

Code acceptFrom(void *listener, void **result, void **offload) {
  *result = *offload = nullptr;
  if (isFailing("accept"))
    return failAsTold();
  FileDescriptor made(accept4(static_cast<Listener *>(listener)->socket.get(),
                              nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (made)
    *result = new Comm{{}, std::move(made), false};
  return kSuccess;
}

Code regMr(void *comm, void *data, size_t bytes, int kind, void **key) {
  if (kind != kHostMemory &&
      (kind != kGpuMemory || !cccLoopback.offersGpuMemory))
    return misuse("a kind of memory that is not offered");
  if (isFailing("regMr") ||
      (kind == kGpuMemory && isFailing("regMr of GPU memory")))
    return failAsTold();
  Registration &made = static_cast<Comm *>(comm)->registrations.emplace_back();
  made.bytes = {static_cast<char *>(data), bytes};
  made.kind = kind;
  *key = &made;
  return kSuccess;
}

Code regMrDmaBuf(void *comm, void *data, size_t bytes, int kind,
                 uint64_t offset, int dmabuf, void **key) {
  if (offset != 0 || fcntl(dmabuf, F_GETFD) < 0)
    return misuse("a bad dmabuf");
  if (isFailing("regMrDmaBuf"))
    return failAsTold();
  ++cccLoopback.dmabufs;
  return regMr(comm, data, bytes, kind, key);
}

Code deregMr(void *comm, void *key) {
  auto isKey = [&](const Registration &each) { return &each == key; };
  return static_cast<Comm *>(comm)->registrations.remove_if(isKey) == 1
             ? kSuccess
             : misuse("deregMr of another comm's key");
}

Code isend(void *opaque, void *data, size_t bytes, int, void *key, void *,
           void **request) {
  Comm &comm = *static_cast<Comm *>(opaque);
  *request = nullptr;
  if (!comm.sends || bytes > kLongestMessage || !comm.find(key, data, bytes))
    return misuse("a bad isend");
  if (isFailing("isend"))
    return failAsTold();
  char token = 0;
  if (comm.isBusy() ||
      (kAwaitsReceives && recv(comm.socket.get(), &token, 1, 0) != 1))
    return kSuccess;
  return comm.start({.comm = &comm,
                     .bytes = {static_cast<char *>(data), bytes},
                     .length = static_cast<uint32_t>(bytes)},
                    request);
}

Code irecv(void *opaque, int count, void **data, size_t *bytes, int *,
           void **keys, void **profiles, void **request) {
  Comm &comm = *static_cast<Comm *>(opaque);
  const Registration *memory = comm.find(*keys, *data, *bytes);
  // NCCL passes 1 there to say that it will not wait for the completion.
  if (comm.sends || count != 1 || *bytes > kLongestMessage || !memory ||
      !profiles || *request)
    return misuse("a bad irecv");
  if (isFailing("irecv"))
    return failAsTold();
  if (comm.isBusy())
    return kSuccess;
  if (kAwaitsReceives)
    send(comm.socket.get(), "r", 1, MSG_NOSIGNAL);
  return comm.start(
      {&comm, {static_cast<char *>(*data), *bytes}, memory->kind == kGpuMemory},
      request);
}

Code iflush(void *opaque, int count, void **data, int *bytes, void **keys,
            void **request) {
  Comm &comm = *static_cast<Comm *>(opaque);
  const Registration *memory = comm.find(*keys, *data, *bytes);
  if (count != 1 || *bytes <= 0 || !memory || memory->kind != kGpuMemory)
    return misuse("a bad iflush");
  return comm.start({&comm, {static_cast<char *>(*data), 1}, true, true},
                    request);
}

Code move(Request &request) {
  constexpr size_t kHeader = sizeof request.length;
  while (request.moved < kHeader + request.length) {
    bool inHeader = request.moved < kHeader;
    if (!inHeader && request.length > request.bytes.size())
      return misuse("a receive is shorter than its send");
    char *data = inHeader
                     ? reinterpret_cast<char *>(&request.length) + request.moved
                     : &request.bytes[request.moved - kHeader];
    size_t bytes = kHeader + (inHeader ? 0 : request.length) - request.moved;
    int socket = request.comm->socket.get();
    ssize_t moved = request.comm->sends
                        ? send(socket, data, bytes, MSG_NOSIGNAL)
                        : recv(socket, data, bytes, 0);
    if (moved <= 0)
      return moved < 0 && errno == EAGAIN
                 ? kSuccess
                 : warn(kRemoteError, "the peer has gone");
    request.moved += moved;
  }
  return kSuccess;
}

Code test(void *opaque, int *done, int *bytes) {
  Request &request = *static_cast<Request *>(opaque);
  Comm *comm = request.comm;
  if (!comm || (!request.isFlush &&
                comm->order[comm->finished % kMostRequests] != &request))
    return misuse("a test of a finished request, or out of order");
  if (isFailing("test"))
    return failAsTold();
  if (request.isFlush) {
    *done = ++request.moved == 3;
  } else {
    if (Code code = move(request))
      return code;
    *done = request.moved == sizeof request.length + request.length;
    *bytes = static_cast<int>(request.length);
    comm->finished += *done;
  }
  // The receive spoils this byte, and the flush mends it.
  if (*done && request.onDevice)
    request.bytes[0] = static_cast<char>(~request.bytes[0]);
  if (*done)
    request = {};
  return kSuccess;
}

template <bool kSends>
Code closeComm(void *opaque) {
  auto *comm = static_cast<Comm *>(opaque);
  if (comm->sends != kSends || !comm->registrations.empty())
    misuse("a bad close");
  cccLoopback.aborts += comm->started != comm->finished;
  shutdown(comm->socket.get(), SHUT_RDWR);
  return destroy<Comm>(comm);
}

constexpr Net kTable = {.name = "Loopback",
                        .init = init,
                        .devices = countDevices,
                        .getProperties = getProperties,
                        .listen = listenAt,
                        .connect = connectTo,
                        .accept = acceptFrom,
                        .regMr = regMr,
                        .regMrDmaBuf = regMrDmaBuf,
                        .deregMr = deregMr,
                        .isend = isend,
                        .irecv = irecv,
                        .iflush = iflush,
                        .test = test,
                        .closeSend = closeComm<true>,
                        .closeRecv = closeComm<false>,
                        .closeListen = destroy<Listener>,
                        .finalize = destroy<Counted>};

} // namespace

CCC_EXPORT Net CCC_PLUGIN_SYMBOL;

namespace {

Code fillTableAndInit(void **context, uint64_t id, Config *config, Logger given,
                      Profiler profiler) {
  static std::once_flag once;
  std::call_once(once, [] { CCC_PLUGIN_SYMBOL = kTable; });
  return init(context, id, config, given, profiler);
}

} // namespace

Net CCC_PLUGIN_SYMBOL = CCC_PLUGIN_VERSION == 11
                            ? Net{.name = "Unfilled", .init = fillTableAndInit}
                            : kTable;
