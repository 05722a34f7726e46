#include "runtime/network/plugin/Retirement.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

namespace ccc::net::plugin {
namespace {

using namespace std::chrono_literals;

struct Retired {
  std::mutex mutex;
  std::list<std::unique_ptr<Frames>> frames;
  size_t transports = 0;
};

/// Returns whether any of this context's are worth waiting for.
bool windDownFor(const Context &context) {
  auto &retired = perProcess<Retired>();
  std::scoped_lock lock(retired.mutex);
  retired.frames.remove_if([](const auto &each) { return each->windDown(); });
  return std::ranges::any_of(retired.frames, [&](const auto &each) {
    return each->belongsTo(context) && each->mayFinish();
  });
}

} // namespace

void retire(std::unique_ptr<Frames> frames) {
  auto &retired = perProcess<Retired>();
  std::scoped_lock lock(retired.mutex);
  if (!frames->windDown())
    retired.frames.push_back(std::move(frames));
}

RetirementGuard::RetirementGuard(const Context &context) : context(context) {
  auto &retired = perProcess<Retired>();
  std::scoped_lock lock(retired.mutex);
  ++retired.transports;
}

RetirementGuard::~RetirementGuard() {
  if (context.isInherited())
    return;
  auto deadline = Clock::now() + 1s;
  while (windDownFor(context) && Clock::now() < deadline)
    std::this_thread::sleep_for(100us);
  auto &retired = perProcess<Retired>();
  std::scoped_lock lock(retired.mutex);
  if (--retired.transports == 0)
    retired.frames.clear();
}

} // namespace ccc::net::plugin
