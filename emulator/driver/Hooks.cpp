#include "emulator/driver/State.h"

using namespace ccc::emulator;

const char *cccEmulatorTarget() {
  Entry entry(__func__);
  if (!knobs().target.empty())
    return nullptr;
  return kUnderTsan ? "emulator-tsan" : "emulator";
}

unsigned cccEmulatorThreads() {
  Entry entry(__func__);
  return knobs().threads ? knobs().threads : 2 * warpSize();
}

void cccEmulatorCount(Counters *counters) {
  Entry entry(__func__);
  const State &driver = state();
  Counters now = driver.counters;
  now.modules = driver.modules.size();
  now.events = driver.events.size();
  now.graphs = driver.graphs.size() + driver.executables.size();
  now.streams = driver.streams.size();
  for (const Context &context : driver.contexts) {
    if (!context.references)
      continue;
    ++now.contexts;
    now.allocatedBytes += context.allocatedBytes;
    // The application did not create these.
    now.streams -= 1 + context.perThreadStreams.size();
  }
  for (const auto &[base, allocation] : driver.allocations) {
    now.allocations += allocation.kind == MemoryKind::Device;
    now.imports += allocation.kind == MemoryKind::Imported;
    now.pinnedRanges += allocation.isOnHost();
  }
  *counters = now;
}

uint64_t cccEmulatorWaitsFor(void *stream) {
  Entry entry(__func__);
  Result<Stream *> found = findStream(toNumber(stream));
  return found ? (*found)->waits : 0;
}

bool cccEmulatorSet(const char *knob, const char *value) {
  Entry entry(__func__);
  uint64_t before = knobs().multiprocessors;
  if (!knob || !knobs().set(knob, value))
    return false;
  if (knobs().multiprocessors != before)
    for (Context &context : state().contexts)
      if (context.references && checkHealth(context))
        context.chip = std::make_shared<Chip>(knobs().multiprocessors);
  return true;
}
