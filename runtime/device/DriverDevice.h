// All of Device that is the same for CUDA and HIP. Their tables give the same
// names to corresponding entries, types and constants.

#ifndef CCC_RUNTIME_DEVICE_DRIVERDEVICE_H
#define CCC_RUNTIME_DEVICE_DRIVERDEVICE_H

#include "runtime/base/Log.h"
#include "runtime/base/Spelling.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/device/Caller.h"
#include "runtime/device/CodeChoice.h"
#include "runtime/device/SharedMappings.h"
#include "runtime/device/Staging.h"

#include <bit>
#include <tuple>

namespace ccc::device {

template <typename Context>
class DriverDevice
    : public Device,
      public std::enable_shared_from_this<DriverDevice<Context>> {
public:
  using Api = typename Context::Api;

  DriverDevice(std::unique_ptr<Context> context, DeviceInfo info)
      : driver(std::move(context), info.name), api(driver.api),
        facts(std::move(info)), staging(driver) {}

  /// Before any other call.
  Status start() { return staging.start(); }
  const Context &context() const { return *driver.context; }
  const DeviceInfo &info() const override { return facts; }
  Status within(const std::function<Status()> &body) override {
    return driver.aside(body);
  }

  Result<DeviceMemory> allocate(uint64_t bytes, Use use) override {
    bytes = std::max<uint64_t>(bytes, 1);
    typename Api::Pointer pointer{};
    Status made = driver.aside([&] {
      return use == Use::Links ? allocateLinks(&pointer, bytes)
                               : driver.call(api.memAlloc, &pointer, bytes);
    });
    if (!made)
      return explained(made, "cannot allocate ", counted(bytes, "byte"),
                       " on ");
    auto address = std::bit_cast<Address>(pointer);
    DeviceMemory memory{address, own(api.memFree, pointer)};
    return staging.zero(address, bytes).map([&] { return std::move(memory); });
  }

  Result<DeviceMemory> pin(std::span<std::byte> pages) override {
    void *host = pages.data();
    // A portable registration serves every device, and cannot be repeated.
    using Key = std::tuple<void *, void *, size_t>;
    Result<DeviceMemory> pinned = perProcess<SharedMappings<Key>>().acquire(
        {api.library.handle, host, pages.size()}, this->shared_from_this(),
        [&] {
          return driver
              .callAside(api.hostRegister, host, pages.size(),
                         Api::kRegisterPortableMapped)
              .map([&] {
                return DeviceMemory{0, own(api.hostUnregister, host)};
              });
        });
    if (!pinned)
      return explained(pinned, "cannot pin ", counted(pages.size(), "byte"),
                       " for ");
    typename Api::Pointer pointer{};
    return driver.callAside(api.hostGetDevicePointer, &pointer, host, 0U)
        .map([&] {
          return DeviceMemory{std::bit_cast<Address>(pointer), pinned->owner};
        });
  }

  Result<Module> load(std::span<const CodeObject> objects,
                      std::span<const std::string> symbols) override {
    auto candidates = rankCodeObjects(objects, facts);
    if (!candidates)
      return tl::unexpected(candidates.error());
    // An old driver refuses a new toolkit's cubin, but may compile the PTX.
    std::string refusals;
    for (const CodeObject *object : *candidates) {
      Result<Owned> module = loadImage(object->image);
      if (module) {
        log(LogLevel::Debug, facts.name, " loaded ", object->target, " code");
        return findKernels(std::move(*module), symbols);
      }
      refusals += concat(refusals.empty() ? "cannot load the " : "; nor the ",
                         object->target, " code on ", module.error().message);
    }
    return makeError(cccDeviceError, refusals);
  }

  Result<IpcHandle> exportMemory(Address base) override {
    typename Api::IpcMemory handle{};
    Status made = driver.callAside(api.ipcGetMemHandle, &handle, at(base));
    if (made)
      return std::bit_cast<IpcHandle>(handle);
    return makeError(cccDeviceError, "cannot share ", hexadecimal(base),
                     " with another process, which needs memory from ",
                     Api::kPlainAllocator,
                     ", not managed, pooled or virtually mapped memory: ",
                     made.error().message);
  }

  Result<DeviceMemory> importMemory(const IpcHandle &handle) override {
    return imports.acquire(
        handle, this->shared_from_this(), [&]() -> Result<DeviceMemory> {
          typename Api::Pointer pointer{};
          Status opened =
              driver.callAside(api.ipcOpenMemHandle, &pointer,
                               std::bit_cast<typename Api::IpcMemory>(handle),
                               api.ipcLazyPeerAccess());
          if (!opened)
            return explained(opened, "cannot map another process's memory on ");
          return DeviceMemory{std::bit_cast<Address>(pointer),
                              own(api.ipcCloseMemHandle, pointer)};
        });
  }

  Status upload(Address to, std::span<const std::byte> from) override {
    return staging.upload(to, from);
  }

  Status download(std::span<std::byte> to, Address from) override {
    return staging.download(to, from);
  }

  Result<Owned> createStream() override {
    typename Api::Stream stream{};
    return driver.callAside(api.streamCreate, &stream, Api::kStreamNonBlocking)
        .map([&] { return own(api.streamDestroy, stream); });
  }

  Result<Owned> createEvent(bool timed) override {
    typename Api::Event event{};
    return driver
        .callAside(api.eventCreate, &event, timed ? 0U : Api::kEventUntimed)
        .map([&] { return own(api.eventDestroy, event); });
  }

  Status launch(Function function, uint32_t blocks, uint32_t threads,
                std::span<const std::byte> parameter, Stream stream) override {
    // HIP documents only this way of passing arguments, and CUDA checks the
    // size that it gives.
    size_t bytes = parameter.size();
    std::array<void *, 5> extra =
        Api::launchBuffer(const_cast<std::byte *>(parameter.data()), &bytes);
    return driver.callInContext(
        api.launchKernel, static_cast<typename Api::Function>(function), blocks,
        1U, 1U, threads, 1U, 1U, 0U, asStream(stream), nullptr, extra.data());
  }

  Status callOnHost(void (*function)(void *), void *argument,
                    Stream stream) override {
    if (!api.launchHostFunction.function)
      return makeError(cccDeviceError, api.library.path,
                       " is too old: it lacks ", api.launchHostFunction.name);
    return driver.callInContext(api.launchHostFunction, asStream(stream),
                                function, argument);
  }

  Status copy(Address to, Address from, uint64_t bytes,
              Stream stream) override {
    return driver.inContext([&] {
      return api.copyAsync(facts.name, to, from, bytes, asStream(stream));
    });
  }

  Status record(Event event, Stream stream) override {
    return driver.callInContext(api.eventRecord, asEvent(event),
                                asStream(stream));
  }

  Status wait(Stream stream, Event event) override {
    return driver.callInContext(api.streamWaitEvent, asStream(stream),
                                asEvent(event), 0U);
  }

  Result<bool> hasHappened(Event event) override {
    return driver.aside([&]() -> Result<bool> {
      auto code = attempt(api, api.eventQuery, asEvent(event));
      if (code == Api::kSuccess || code == Api::kNotReady)
        return code == Api::kSuccess;
      return makeDriverError(api, facts.name, api.eventQuery.name, code);
    });
  }

  Result<std::optional<uint64_t>> captureOf(Stream stream) override {
    return findCapture(stream).map([](const Capture &capture) {
      return capture.graph ? std::optional<uint64_t>(capture.id) : std::nullopt;
    });
  }

  Result<bool> keepWithGraph(Stream stream, Owned resource) override {
    Result<Capture> capture = findCapture(stream);
    if (!capture)
      return tl::unexpected(capture.error());
    if (!capture->graph)
      return makeError(cccInternalError, "the stream is not capturing");
    if (!api.hasUserObjects())
      return false;
    return driver.aside([&] { return attach(capture->graph, resource); })
        .map([] { return true; });
  }

  Status makeCurrent() override {
    return driver.context->makeCurrent(facts.name);
  }

  Status synchronize(Stream stream) override {
    return driver.callAside(api.streamSynchronize, asStream(stream));
  }

  Result<double> secondsBetween(Event first, Event second) override {
    float milliseconds = 0;
    return driver
        .callAside(api.eventElapsedTime, &milliseconds, asEvent(first),
                   asEvent(second))
        .map([&] { return milliseconds / 1e3; });
  }

  Status beginCapture(Stream stream) override {
    return driver.callInContext(api.streamBeginCapture, asStream(stream),
                                Api::kCaptureThreadLocal);
  }

  Result<Owned> endCapture(Stream stream) override {
    typename Api::Graph graph{};
    Status ended =
        driver.callInContext(api.streamEndCapture, asStream(stream), &graph);
    if (!ended)
      return tl::unexpected(ended.error());
    Owned captured = own(api.graphDestroy, graph);
    typename Api::GraphExec executable{};
    return driver.callAside(api.graphInstantiate, &executable, graph, 0ULL)
        .map([&] { return own(api.graphExecDestroy, executable); });
  }

  Status launchGraph(GraphExec graph, Stream stream) override {
    return driver.callInContext(api.graphLaunch,
                                static_cast<typename Api::GraphExec>(graph),
                                asStream(stream));
  }

protected:
  /// Called with the device current.
  virtual Status allocateLinks(typename Api::Pointer *pointer,
                               uint64_t bytes) = 0;

  /// Enables peer access, unless that has been done already.
  template <typename Peer>
  Status reach(Peer peer) {
    return driver.aside([&]() -> Status {
      auto code = attempt(api, api.enablePeerAccess, peer, 0U);
      if (code == Api::kSuccess || code == Api::kPeerAlreadyEnabled)
        return {};
      return makeDriverError(api, facts.name, api.enablePeerAccess.name, code);
    });
  }

  Status failUnseenPeer() const {
    return makeError(cccDeviceError, facts.name,
                     " cannot reach a GPU that this process does not see");
  }

  Caller<Context> driver;
  const Api &api;
  const DeviceInfo facts;

private:
  struct Capture {
    /// Null if there is no capture.
    typename Api::Graph graph{};
    typename Api::CaptureId id = 0;
  };

  static auto at(Address address) {
    return std::bit_cast<typename Api::Pointer>(address);
  }
  static auto asStream(Stream stream) { return Api::toStream(stream); }
  static auto asEvent(Event event) {
    return static_cast<typename Api::Event>(event);
  }

  template <typename Failed, typename... Pieces>
  static tl::unexpected<Error> explained(const Failed &failed,
                                         const Pieces &...pieces) {
    return makeError(cccDeviceError, pieces..., failed.error().message);
  }

  /// `also` is dropped after the handle.
  template <typename Pointer, typename Handle>
  Owned own(const Entry<Pointer> &destroy, Handle handle,
            const Owned &also = {}) {
    // A CUdeviceptr is an integer.
    auto address = std::bit_cast<Address>(handle);
    return Owned(std::bit_cast<void *>(address),
                 [self = this->shared_from_this(), destroy, handle,
                  also](void *) { self->driver.release(destroy, handle); });
  }

  Result<Owned> loadImage(const std::string &image) {
    // A copy that is aligned, ends with the NUL that PTX needs, and stays for
    // as long as HIP may read it.
    auto words = std::make_shared<std::vector<std::max_align_t>>(
        image.size() / sizeof(std::max_align_t) + 1);
    std::memcpy(words->data(), image.c_str(), image.size() + 1);
    typename Api::Module module{};
    return driver.callAside(api.moduleLoadData, &module, words->data())
        .map([&] { return own(api.moduleUnload, module, words); });
  }

  Result<Module> findKernels(Owned owner,
                             std::span<const std::string> symbols) {
    auto handle = static_cast<typename Api::Module>(owner.get());
    Module module{{}, std::move(owner)};
    for (const std::string &symbol : symbols) {
      // This forces a lazy load now. At the first launch it could wait for a
      // kernel that is waiting for that launch.
      typename Api::Function function{};
      int blocks = 0;
      Status found =
          driver
              .callAside(api.moduleGetFunction, &function, handle,
                         symbol.c_str())
              .and_then([&] {
                return driver.callAside(api.occupancy, &blocks, function,
                                        int(facts.threads), size_t{0});
              });
      if (!found)
        return explained(found, "cannot load the kernel ", symbol, " on ");
      module.kernels.push_back({function, blocks * facts.multiprocessors});
    }
    return module;
  }

  Result<Capture> findCapture(Stream stream) {
    // The default stream cannot capture, and ROCm 5 fails if it is asked.
    if (!asStream(stream))
      return Capture{};
    typename Api::CaptureStatus status{};
    Capture capture;
    Status found = driver.callInContext(api.streamGetCaptureInfo,
                                        asStream(stream), &status, &capture.id,
                                        &capture.graph, nullptr, nullptr);
    if (!found)
      return tl::unexpected(found.error());
    if (status == Api::kCaptureInvalidated)
      return makeError(cccDeviceError, facts.name,
                       ": an earlier error invalidated the stream's capture");
    return status == Api::kCaptureActive ? capture : Capture{};
  }

  Status attach(typename Api::Graph graph, const Owned &resource) {
    auto held = std::make_unique<Owned>(resource);
    void (*drop)(void *) = [](void *p) { delete static_cast<Owned *>(p); };
    typename Api::UserObject object{};
    Status made = driver.call(api.userObjectCreate, &object, held.get(), drop,
                              1U, Api::kUserObjectNoSync);
    if (!made)
      return made;
    std::ignore = held.release();
    Status moved = driver.call(api.graphRetainUserObject, graph, object, 1U,
                               Api::kUserObjectMove);
    if (!moved)
      (void)attempt(api, api.userObjectRelease, object, 1U);
    return moved;
  }

  Staging<Context> staging;
  SharedMappings<IpcHandle> imports;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_DRIVERDEVICE_H
