#include "test/network/Harness.h"

#include "runtime/socket/Stream.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

namespace ccc::test {
namespace {

using namespace std::chrono_literals;

/// Odd, so that payloads have every alignment.
constexpr size_t kGuardBytes = 61;
constexpr int kGuard = 0xa5;

/// Message `index` repeats this, which has a prime length.
std::span<const std::byte> patternOf(size_t index) {
  constexpr size_t kLength = 65521;
  static const std::vector<std::byte> noise = [] {
    std::minstd_rand random(4);
    std::vector<std::byte> bytes(2 * kLength);
    for (std::byte &byte : bytes)
      byte = static_cast<std::byte>(random() >> 8);
    return bytes;
  }();
  return std::span(noise).subspan(index * 131 % kLength, kLength);
}

void writePattern(size_t index, std::span<std::byte> bytes) {
  std::span<const std::byte> pattern = patternOf(index);
  for (size_t done = 0; done < bytes.size(); done += pattern.size())
    std::memcpy(&bytes[done], pattern.data(),
                std::min(pattern.size(), bytes.size() - done));
}

void expectSound(const net::Connection &connection) {
  if (connection.failure())
    throw std::runtime_error(connection.failure()->message);
}

net::Payload payloadFor(const net::Connection &connection, const Arena &arena,
                        size_t index, bool sparesRegions) {
  net::Payload payload = arena.payload(index);
  if (sparesRegions && connection.takesAnyMemory(arena.envelope(index).bytes))
    payload.region = nullptr;
  return payload;
}

} // namespace

void until(const std::function<bool()> &step) {
  auto deadline = Clock::now() + 60s;
  for (int turn = 0; !step(); ++turn) {
    if (Clock::now() > deadline)
      throw std::runtime_error("what the test waits for does not happen");
    if (turn % 64 == 63)
      std::this_thread::sleep_for(50us);
  }
}

void forAWhile(const std::function<void()> &step) {
  for (int turn = 0; turn < 100; ++turn) {
    step();
    std::this_thread::sleep_for(100us);
  }
}

std::pair<Socket, Socket> connectedSockets() {
  FileDescriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  FileDescriptor near(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SocketAddress address = IpAddress::loopback().withPort(0);
  if (bind(listener.get(), address.get(), address.length) < 0 ||
      listen(listener.get(), 1) < 0 ||
      getsockname(listener.get(), address.get(), &address.length) < 0 ||
      connect(near.get(), address.get(), address.length) < 0)
    throw std::runtime_error("no loopback: " + describeErrno(errno));
  auto finish = [](FileDescriptor descriptor) {
    fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
    tuneSocket(descriptor.get());
    return Socket{std::move(descriptor), "lo"};
  };
  FileDescriptor far(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  return {finish(std::move(near)), finish(std::move(far))};
}

Arena::Arena(net::Transport &transport, Sizes given, bool onDevice)
    : sizes(std::move(given)) {
  size_t end = kGuardBytes;
  for (uint32_t size : sizes) {
    offsets.push_back(end);
    end += size + kGuardBytes;
  }
  memory = must(Mapping::anonymous(roundUpToPages(end)));
  std::span<std::byte> bytes = memory.bytes();
  std::memset(bytes.data(), kGuard, bytes.size());
  net::DeviceMemoryRange range{reinterpret_cast<uintptr_t>(bytes.data()),
                               bytes.size()};
  region = must(onDevice ? transport.enrol(range) : transport.enrol(bytes));
}

net::Envelope Arena::envelope(size_t index) const {
  auto low = static_cast<uint32_t>(index);
  return {{{low, ~low}, uint64_t{sizes[index]} << 32 | low},
          sizes[index],
          low * 0x9e3779b9U};
}

net::Payload Arena::payload(size_t index) const {
  return {&memory.bytes()[offsets[index]], region.get()};
}

void Arena::fill(size_t index) {
  writePattern(index, {payload(index).data, sizes[index]});
}

void Arena::spoil(size_t index) {
  std::memset(payload(index).data, kGuard, sizes[index]);
}

testing::AssertionResult Arena::holds(size_t whole) const {
  std::span<const std::byte> found = memory.bytes();
  Mapping model = must(Mapping::anonymous(found.size()));
  std::span<std::byte> wanted = model.bytes();
  std::memset(wanted.data(), kGuard, wanted.size());
  for (size_t index = 0; index < whole; ++index)
    writePattern(index, wanted.subspan(offsets[index], sizes[index]));
  if (std::memcmp(found.data(), wanted.data(), found.size()) == 0)
    return testing::AssertionSuccess();
  size_t at = std::ranges::mismatch(found, wanted).in1 - found.begin();
  size_t next = std::ranges::upper_bound(offsets, at) - offsets.begin();
  if (next == 0)
    return testing::AssertionFailure() << "the first guard was written";
  return testing::AssertionFailure()
         << "byte " << at - offsets[next - 1] << " is wrong in message "
         << next - 1 << ", of " << sizes[next - 1] << " bytes";
}

bool Sender::step() {
  while (announced < arena.count() &&
         connection.announce(arena.envelope(announced)))
    ++announced;
  while (delivered < announced && connection.isGranted() &&
         connection.deliver(
             payloadFor(connection, arena, delivered, sparesRegions))) {
    if (connection.takesAnyMemory(arena.envelope(delivered).bytes))
      arena.spoil(delivered);
    ++delivered;
  }
  uint64_t now = connection.sent();
  if (now < sent || now > delivered)
    throw std::runtime_error(concat("`sent` went from ", sent, " to ", now,
                                    ", with ", delivered, " delivered"));
  for (; sent < now; ++sent)
    arena.spoil(sent);
  if (sent < arena.count())
    expectSound(connection);
  return sent == arena.count();
}

bool Receiver::step() {
  for (; accepted < arena.count(); ++accepted) {
    const net::Envelope *envelope = connection.peek();
    if (!envelope)
      break;
    if (*envelope != arena.envelope(accepted))
      throw std::runtime_error(concat("envelope ", accepted, " is wrong"));
    connection.accept(payloadFor(connection, arena, accepted, sparesRegions));
  }
  uint64_t received = connection.received();
  if (received > accepted)
    throw std::runtime_error("more is received than was accepted");
  if (received < arena.count())
    expectSound(connection);
  return received == arena.count();
}

Arena &End::filledArena(Sizes sizes, bool onDevice) {
  Arena &made = arena(std::move(sizes), onDevice);
  for (size_t index = 0; index < made.count(); ++index)
    made.fill(index);
  return made;
}

Pair::~Pair() {
  // A transport may wait for its peer's connection to go.
  near.connection.reset();
  far.connection.reset();
}

void Pair::connect(net::Path path, std::optional<uint32_t> farRail) {
  auto [first, second] = connectedSockets();
  far.connection = must(far.transport->connect(
      std::move(second), {farRail.value_or(path.rail), path.onDevice}));
  path.leads = true;
  near.connection = must(near.transport->connect(std::move(first), path));
}

void Pair::carry(End &from, End &to, const Sizes &sizes, bool onDevice) {
  Sender sender{*from.connection, from.filledArena(sizes, onDevice)};
  Receiver receiver{*to.connection, to.arena(sizes, onDevice)};
  until([&] {
    bool isSent = sender.step();
    return receiver.step() && isSent;
  });
  EXPECT_TRUE(receiver.arena.holds(sizes.size()));
}

std::string Pair::awaitFailure(End &end) {
  until([&] {
    if (end.connection->peek())
      throw std::runtime_error("a message came that nobody sent");
    return end.connection->failure().has_value();
  });
  return end.connection->failure()->message;
}

} // namespace ccc::test
