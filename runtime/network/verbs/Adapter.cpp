#include "runtime/network/verbs/Adapter.h"

#include "runtime/base/Log.h"
#include "runtime/base/QuietThread.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <map>

namespace ccc::net::verbs {
namespace {

struct OpenAdapters {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<Adapter>> byName;
};

bool isFatal(const ibv_async_event &event, const Alarm &alarm) {
  switch (event.event_type) {
  case IBV_EVENT_DEVICE_FATAL:
    return true;
  case IBV_EVENT_PORT_ERR:
    return event.element.port_num == alarm.port;
  case IBV_EVENT_CQ_ERR:
    return event.element.cq == alarm.pair->send_cq;
  case IBV_EVENT_QP_FATAL:
  case IBV_EVENT_QP_REQ_ERR:
  case IBV_EVENT_QP_ACCESS_ERR:
    return event.element.qp == alarm.pair;
  default:
    return false;
  }
}

} // namespace

Result<std::shared_ptr<Adapter>> Adapter::open(ibv_device *device) {
  auto &all = perProcess<OpenAdapters>();
  std::lock_guard lock(all.mutex);
  std::weak_ptr<Adapter> &known = all.byName[device->name];
  if (std::shared_ptr<Adapter> adapter = known.lock())
    return adapter;

  auto adapter = std::make_shared<Adapter>();
  adapter->context.reset(api().openDevice(device));
  if (adapter->context)
    adapter->domain.reset(api().allocPd(adapter->context.get()));
  if (adapter->domain)
    adapter->alwaysReady.reset(eventfd(1, EFD_CLOEXEC));
  if (!adapter->alwaysReady)
    return makeSystemError("cannot open ", device->name);
  known = adapter;
  return adapter;
}

Adapter::~Adapter() {
  if (!listener || isInherited())
    return;
  eventfd_write(stop.get(), 1);
  pthread_join(*listener, nullptr);
}

std::string Adapter::readAttribute(const std::string &path) const {
  FileDescriptor file(
      ::open(concat(context->device->ibdev_path, '/', path).c_str(),
             O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) < 0)
    return {};
  std::string_view lines = text.data();
  return std::string(lines.substr(0, lines.find('\n')));
}

std::optional<ibv_port_attr> Adapter::queryPort(uint8_t port) const {
  ibv_port_attr attributes{.max_mtu = IBV_MTU_256, .active_mtu = IBV_MTU_256};
  if (api().queryPort(context.get(), port, &attributes) != 0)
    return std::nullopt;
  return attributes;
}

bool Adapter::isActive(uint8_t port) const {
  std::optional<ibv_port_attr> attributes = queryPort(port);
  return attributes && attributes->state == IBV_PORT_ACTIVE;
}

bool Adapter::takesDmabuf() const {
  if (!api().regDmabufMr)
    return false;
  // Nothing says so, but only a driver that has the call finds fault with its
  // arguments.
  Owned<ibv_mr> none(api().regDmabufMr(domain.get(), 0, 0, 0, -1, 0));
  return errno != EOPNOTSUPP && errno != EPROTONOSUPPORT;
}

Status Adapter::add(Alarm &alarm) {
  std::lock_guard lock(mutex);
  if (!listener)
    if (Status started = startListening(); !started)
      return started;
  alarms.push_back(&alarm);
  return {};
}

void Adapter::remove(Alarm &alarm) {
  if (isInherited())
    return;
  std::lock_guard lock(mutex);
  std::erase(alarms, &alarm);
}

Status Adapter::startListening() {
  stop.reset(eventfd(0, EFD_CLOEXEC));
  if (!stop || fcntl(context->async_fd, F_SETFL, O_NONBLOCK) != 0)
    return makeSystemError("cannot listen for events");
  pthread_t thread{};
  if (int error = startQuietThread<&Adapter::listen>(thread, *this))
    return makeError(cccSystemError,
                     "cannot start a thread: ", describeErrno(error));
  listener = thread;
  return {};
}

void Adapter::listen() {
  pthread_setname_np(pthread_self(), "ccc-verbs");
  std::array<pollfd, 2> sources = {
      {{stop.get(), POLLIN, 0}, {context->async_fd, POLLIN, 0}}};
  while (retryInterrupted(
             [&] { return poll(sources.data(), sources.size(), -1); }) > 0 &&
         !sources[0].revents) {
    ibv_async_event event{};
    if (api().getAsyncEvent(context.get(), &event) == 0) {
      raise(event);
      api().ackAsyncEvent(&event);
    } else if (errno != EAGAIN) {
      // The device has been removed.
      raise({.event_type = IBV_EVENT_DEVICE_FATAL});
      return;
    }
  }
}

void Adapter::raise(const ibv_async_event &event) {
  log(LogLevel::Debug, name(), ": ", api().eventTypeStr(event.event_type));
  // It may be old news, or a flap that retransmission will hide.
  if (event.event_type == IBV_EVENT_PORT_ERR &&
      isActive(event.element.port_num))
    return;
  std::lock_guard lock(mutex);
  for (Alarm *alarm : alarms) {
    int quiet = Alarm::kQuiet;
    if (!isFatal(event, *alarm) ||
        !alarm->event.compare_exchange_strong(quiet, event.event_type,
                                              std::memory_order_relaxed))
      continue;
    ibv_qp_attr attributes = toState(IBV_QPS_ERR);
    api().modifyQp(alarm->pair, &attributes, IBV_QP_STATE);
  }
}

} // namespace ccc::net::verbs
