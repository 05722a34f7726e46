#include "runtime/comm/Group.h"

#include "format/Limits.h"
#include "runtime/base/Log.h"
#include "runtime/base/PerThread.h"

#include <algorithm>

namespace ccc {

Group::~Group() {
  if (!depth)
    return;
  // Relaxed, as all changes of the count: see `ifOpen`.
  openGroups.fetch_sub(1, std::memory_order_relaxed);
  writeLogLine("a thread has ended with an open group, so its calls never ran; "
               "each cccGroupStart needs a cccGroupEnd");
}

Group &Group::ofThisThread() { return perThread<Group>(); }

void Group::start() {
  if (depth++ == 0)
    openGroups.fetch_add(1, std::memory_order_relaxed);
}

cccRequest &Group::request() {
  if (current) [[likely]]
    return *current;
  if (spare.empty()) {
    current = std::make_unique<cccRequest>();
  } else {
    current = std::move(spare.back());
    spare.pop_back();
  }
  return *current;
}

void Group::recycle(std::unique_ptr<cccRequest> ended) {
  constexpr size_t kMostSpare = 1024;
  ended->clear();
  if (spare.size() < kMostSpare)
    spare.push_back(std::move(ended));
}

Status Group::end(const char *function, cccRequest::Kind kind,
                  cccRequest_t *result) {
  bool isBlocking = kind == cccRequest::Kind::Blocking;
  if (result)
    *result = nullptr;
  if (depth == 0)
    return makeError(cccInvalidUsage, function,
                     ": this thread has no open group");
  if (--depth != 0) {
    if (isBlocking)
      return {};
    auto error = makeError(cccInvalidUsage, function, ": ", depth + 1,
                           " groups are open, and only the outermost can "
                           "become a request");
    spoil(error.value());
    return error;
  }
  openGroups.fetch_sub(1, std::memory_order_relaxed);
  // Whatever happens, the next group must start empty.
  auto clearAtExit = [](Group *group) { group->clear(); };
  std::unique_ptr<Group, decltype(clearAtExit)> cleanup(this);
  if (!isBlocking && !result)
    return tl::unexpected(nullArgument(function, "request"));
  return close(function, kind).map([&] {
    if (result)
      *result = current.release();
  });
}

Status Group::close(const char *function, cccRequest::Kind kind) {
  if (spoiledBy)
    return makeError(spoiledBy->code, function, " ran nothing, because of ",
                     spoiledBy->message);
  auto parts = request().parts();
  if (kind == cccRequest::Kind::Persistent &&
      (!heldChanges.empty() || std::ranges::any_of(parts, [](const auto &part) {
        return !part->registrations.empty();
      })))
    return makeError(cccInvalidUsage, function,
                     ": the group may hold only calls that communicate, and "
                     "no creation, split, finalisation or registration");
  return heldChanges
      .run(/*mayReturnEarly=*/kind == cccRequest::Kind::Blocking &&
           parts.empty())
      .and_then([&] { return placeAllWaiting(); })
      .and_then([&] { return request().close(function, kind); });
}

void Group::clear() {
  if (current)
    current->clear();
  lastKind.reset();
  heldChanges.clear();
  spoiledBy.reset();
}

Status Group::placeAllWaiting() {
  for (const auto &part : request().parts()) {
    if (part->waiting.empty())
      continue;
    cccComm::Visit visit(*part->handle);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    if (Status status =
            placeWaiting(*part, *visit.get(),
                         lastKind.value_or(visit.get()->gpu()->lastKind()));
        !status)
      return status;
  }
  return {};
}

void Group::spoil(const Error &error) {
  if (spoiledBy)
    return;
  // The code first, since copying the message may throw.
  spoiledBy.emplace().code = error.code;
  spoiledBy->message = error.message;
}

bool Group::holdsCallsOf(cccComm_t handle) const {
  return current &&
         std::ranges::count(current->parts(), handle, &GroupPart::handle);
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const CallKey &key, const CallBuffers &buffers) {
  return communicator.prepare(key, buffers).map([&](const PreparedCall *call) {
    GroupPart &part = request().partFor(handle);
    part.calls.emplace_back(*call, call->rules.used(buffers), std::nullopt,
                            part.work.collectives.size());
  });
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const CallKey &key, CallBuffers buffers,
                   const CountTables &tables) {
  GroupPart &part = request().partFor(handle);
  size_t first = part.extents.size();
  part.extents.resize(first + 2 * communicator.ranks());
  return communicator
      .prepareUneven(key, buffers, tables,
                     std::span(part.extents).subspan(first))
      .map([&](const PreparedCall *call) {
        part.calls.push_back(
            {*call, buffers, first, part.work.collectives.size()});
      });
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const TransferArguments &arguments) {
  return communicator.prepareTransfer(arguments).map(
      [&](const Transfer &transfer) {
        request().partFor(handle).transfers.push_back(transfer);
      });
}

Status Group::hold(cccComm_t handle, const TaggedMessage &message) {
  request().partFor(handle).tagged.push_back(message);
  return {};
}

Status Group::hold(cccComm_t handle, const Registration &registration) {
  std::vector<Registration> &held = request().partFor(handle).registrations;
  if (std::ranges::any_of(held, [&](const Registration &other) {
        return registration.endsSameAs(other);
      }))
    return makeError(
        cccInvalidArgument,
        "cccCommDeregister: the group already deregisters this handle");
  held.push_back(registration);
  return {};
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   RoutedCall call) {
  GroupPart &part = request().partFor(handle);
  if (call.route.touchesBytes)
    lastKind = part.lastKind = call.route.kind;
  if (part.lastKind)
    return placeWaiting(part, communicator, *part.lastKind).and_then([&] {
      return place(part, communicator, call, *part.lastKind);
    });
  if (call.route.kind != Route::Open && part.waiting.empty())
    return place(part, communicator, call, call.route.kind);
  // The caller's tables need not last, and all their counts are 0. Never
  // written, but a constant would take room in the file.
  static std::array<size_t, limits::kRanks> zeros;
  static constexpr CountTables kIdle{zeros.data(), zeros.data(), zeros.data(),
                                     zeros.data()};
  if (call.tables)
    call.tables = &kIdle;
  part.waiting.push_back(call);
  return {};
}

Status Group::placeWaiting(GroupPart &part, Communicator &communicator,
                           Route::Kind kind) {
  Status status;
  for (const RoutedCall &call : part.waiting)
    if (status)
      status = place(part, communicator, call, kind);
  part.waiting.clear();
  return status;
}

/// `kind` is for an open route.
Status Group::place(GroupPart &part, Communicator &communicator,
                    const RoutedCall &call, Route::Kind kind) {
  DeviceCalls &gpu = *communicator.gpu();
  Route route = call.route.orElse(kind);
  Status status = call.transfer
                      ? gpu.hold(part.work, *call.transfer, call.stream, route)
                      : gpu.hold(part.work, call.key, call.buffers, call.tables,
                                 call.stream, route);
  if (!status || route.kind == Route::Gpu)
    return status;
  if (call.transfer)
    return hold(part.handle, communicator, *call.transfer);
  return call.tables ? hold(part.handle, communicator, call.key, call.buffers,
                            *call.tables)
                     : hold(part.handle, communicator, call.key, call.buffers);
}

} // namespace ccc
