#include "emulator/driver/Code.h"

#include <climits>
#include <cstdio>
#include <span>

namespace ccc::emulator {
namespace {

constexpr size_t kMostParameterBytes = 4096;

Result<Module *> findModule(Handle handle) {
  CCC_TAKE(context, currentContext());
  CCC_TAKE(module, find(state().modules, handle, "module"));
  if (module->context != context)
    return brokenRule(Error::InvalidHandle,
                      "the module is not of the current context or device");
  return module;
}

Status checkShape(const LaunchRequest &request) {
  auto [blocks, gridY, gridZ] = request.grid;
  auto [threads, blockY, blockZ] = request.block;
  if (blocks == 0 || blocks > INT_MAX || threads == 0 ||
      threads > kMostBlockThreads)
    return brokenRule(Error::InvalidValue,
                      "the grid or the block is empty or too large");
  if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 ||
      request.dynamicSharedBytes != 0)
    return brokenRule(Error::InvalidValue,
                      "only one dimension is emulated, and only static shared "
                      "memory");
  return {};
}

Result<std::span<const std::byte>> parameterOf(const LaunchRequest &request,
                                               size_t expectedBytes) {
  if (!request.parameters == !request.extra)
    return brokenRule(Error::InvalidValue,
                      "exactly one of kernelParams and extra must be given");
  const void *start = request.parameters ? request.parameters[0] : nullptr;
  size_t bytes = request.parameters ? expectedBytes : 0;
  for (void **at = request.extra; at && *at != request.endMark; at += 2) {
    if (at[0] == request.pointerMark)
      start = at[1];
    else if (at[0] == request.sizeMark)
      bytes = *static_cast<const size_t *>(at[1]);
    else
      return brokenRule(Error::InvalidValue, "extra has an unknown entry");
  }
  if (!start || bytes > kMostParameterBytes)
    return brokenRule(Error::InvalidValue,
                      "the parameter is missing or too large");
  if (bytes != expectedBytes)
    return brokenRule(Error::LaunchOutOfResources,
                      "the kernel takes a parameter of " +
                          std::to_string(expectedBytes) + " bytes, not " +
                          std::to_string(bytes));
  return std::span(static_cast<const std::byte *>(start), bytes);
}

/// A launch, which a graph may run many times.
struct Run {
  Grid grid;
  std::vector<std::byte> parameter;
  std::shared_ptr<Chip> chip;
  /// A graph does not keep its kernels' modules loaded.
  std::weak_ptr<const Code> code;
  std::shared_ptr<std::atomic<uint64_t>> runs =
      std::make_shared<std::atomic<uint64_t>>(0);

  void operator()(Engine &engine) const {
    if (chip->failed.load(std::memory_order_relaxed))
      return;
    Grid next = grid;
    next.parameter = parameter.data();
    // Relaxed: it only varies the order.
    next.seed += runs->fetch_add(1, std::memory_order_relaxed);
    std::shared_ptr<const Code> loaded = code.lock();
    Outcome outcome =
        loaded ? engine.run(next, chip->multiprocessors, chip->failed)
               : tl::unexpected(std::string("its module was unloaded"));
    if (outcome)
      return;
    chip->failed.store(true, std::memory_order_relaxed);
    std::fprintf(stderr, "ccc emulator: a kernel failed: %s\n",
                 outcome.error().c_str());
  }
};

} // namespace

Result<Handle> loadModule(const void *image) {
  CCC_TAKE(context, contextForUnsafeCall());
  CCC_TRY(waitForDevice(*context));
  CCC_TAKE(code, Code::load(image));
  state().counters.lastImage = code->kind();
  Handle handle = state().nextNumber++;
  state().modules[handle] = {context, code};
  return handle;
}

Status unloadModule(Handle handle) {
  CCC_TAKE(context, contextForUnsafeCall());
  CCC_TRY(findModule(handle));
  CCC_TRY(waitForDevice(*context));
  state().modules.erase(handle);
  std::erase_if(state().functions, [&](const auto &entry) {
    return entry.second.module == handle;
  });
  return {};
}

Result<Handle> findFunction(Handle moduleHandle, const char *name) {
  CCC_TAKE(module, findModule(moduleHandle));
  if (!name)
    return brokenRule(Error::InvalidValue, "the name is null");
  CCC_TAKE(function, module->code->find(name));
  function.module = moduleHandle;
  Handle handle = state().nextNumber++;
  state().functions[handle] = function;
  return handle;
}

Result<uint32_t> occupancy(Handle handle, int threads) {
  CCC_TAKE(function, find(state().functions, handle, "function"));
  CCC_TRY(findModule(function->module));
  if (threads <= 0)
    return brokenRule(Error::InvalidValue, "the block is empty");
  auto count = static_cast<uint32_t>(threads);
  return count > kMostBlockThreads ? 0 : Multiprocessors::blocksOnEach(count);
}

Status launch(const LaunchRequest &request) {
  CCC_TAKE(stream, streamForWork(request.stream));
  CCC_TAKE(function, find(state().functions, request.function, "function"));
  CCC_TAKE(module, findModule(function->module));
  CCC_TRY(checkShape(request));
  if (!function->kernel)
    return Failure(Error::NotSupported);
  CCC_TAKE(parameter, parameterOf(request, function->parameterBytes));
  Grid grid{.kernel = function->kernel,
            .blocks = request.grid[0],
            .threads = request.block[0],
            .warpSize = warpSize(),
            .seed = knobs().seed + state().counters.launches};
  CCC_TRY(submit(*stream, Run{grid,
                              {parameter.begin(), parameter.end()},
                              stream->context->chip,
                              module->code}));
  ++state().counters.launches;
  return {};
}

} // namespace ccc::emulator
