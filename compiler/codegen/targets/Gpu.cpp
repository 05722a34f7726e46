#include "compiler/codegen/targets/Gpu.h"

#include "compiler/codegen/targets/AmdReleases.h"
#include "compiler/codegen/targets/Backend.h"
#include "compiler/codegen/targets/Linker.h"
#include "compiler/codegen/targets/Ptxas.h"
#include "format/Movers.h"
#include "format/Text.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/Threading.h"

#include <atomic>
#include <future>

namespace ccc {
namespace {

using Compiled = tl::expected<GpuCode, std::string>;

struct Source {
  const KernelRequest &request;
  const KernelEdit &edit;
};

/// The generator has already unrolled and vectorised, so this only tidies up.
/// Hoisting and merging loads would take registers that the movers need.
constexpr std::string_view kPipeline =
    "always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "infer-address-spaces,adce,simplifycfg)";

/// Older releases of ROCm load this version, and not LLVM's default.
constexpr uint32_t kAmdCodeObjectVersion = 500;

} // namespace

static Processor processorOf(const GpuTarget &target) {
  if (target.vendor == Vendor::Emulator)
    return {kHostTriple, kHostTargets.front(), target.features};
  return {target.vendor == Vendor::Nvidia ? "nvptx64-nvidia-cuda"
                                          : "amdgcn-amd-amdhsa",
          target.name, target.features};
}

static std::string pipelineOf(const GpuTarget &target) {
  // The attributor finds the hidden kernel arguments that are not needed.
  return concat(kPipeline,
                target.vendor == Vendor::Amd ? ",amdgpu-attributor" : "",
                target.sanitized ? ",tsan-module,function(tsan)" : "");
}

static void prepare(llvm::Module &module, const GpuTarget &target) {
  if (target.vendor == Vendor::Amd)
    module.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                         kAmdCodeObjectVersion);
  // ptxas would unroll the spins, which costs registers and gains nothing.
  if (target.vendor == Vendor::Nvidia)
    module.appendModuleInlineAsm(R"(.pragma "nounroll";)");
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    if (target.vendor == Vendor::Amd)
      awaitWriteBacks(function);
    if (target.sanitized)
      function.addFnAttr(llvm::Attribute::SanitizeThread);
  }
}

static tl::expected<std::string, std::string>
generate(const GpuTarget &target, const Source &source, CodeForm form) {
  auto backend = Backend::create(processorOf(target));
  if (!backend)
    return tl::unexpected(backend.error());
  llvm::LLVMContext context;
  auto module = buildKernels(target.vendor, source.request, context);
  if (!module)
    return tl::unexpected(module.error());
  if (source.edit)
    source.edit(**module);
  prepare(**module, target);
  return backend->optimise(**module, pipelineOf(target)).and_then([&] {
    return backend->emit(**module, form);
  });
}

static Compiled withCubin(const GpuTarget &target, const std::string &ptx) {
  return assemblePtx(ptx, target.name).map([&](Assembled &&assembled) {
    std::string_view number = target.name.substr(target.name.find('_'));
    GpuCode code{{{concat("compute", number), ptx}}};
    if (assembled.cubin)
      code.objects.push_back(
          {std::string(target.name), std::move(*assembled.cubin)});
    if (!assembled.warning.empty())
      code.warnings.push_back(std::move(assembled.warning));
    return code;
  });
}

/// Does all but link.
static Compiled compile(const GpuTarget &target, const Source &source,
                        CodeForm form) {
  if (target.vendor == Vendor::Nvidia && form == CodeForm::Binary)
    return generate(target, source, CodeForm::Assembly)
        .and_then(std::bind_front(withCubin, target));
  return generate(target, source, form).map([&](std::string &&image) {
    return GpuCode{{{std::string(target.name), std::move(image)}}};
  });
}

static Compiled link(const GpuTarget &target, GpuCode code) {
  std::string &image = code.objects.front().image;
  auto linked = linkSharedObject(image, target.sanitized ? Undefined::Allowed
                                                         : Undefined::Refused);
  if (!linked)
    return tl::unexpected(linked.error());
  image = std::move(*linked);
  return code;
}

/// Not llvm::parallelFor, which has one thread once lld has run.
static void forEachOnCores(size_t count,
                           llvm::function_ref<void(size_t)> visit) {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    // Relaxed: it only hands out numbers, and `get` orders the results.
    for (size_t i; (i = next.fetch_add(1, std::memory_order_relaxed)) < count;)
      visit(i);
  };
  std::vector<std::future<void>> workers(std::min<size_t>(
      count, llvm::hardware_concurrency().compute_thread_count()));
  // Deferred is the fallback for a process that may start no more threads.
  for (std::future<void> &worker : workers)
    worker = std::async(std::launch::async | std::launch::deferred, work);
  for (std::future<void> &worker : workers)
    worker.get();
}

Compiled compileKernels(std::span<const GpuTarget> targets,
                        const KernelRequest &request, CodeForm form,
                        const KernelEdit &edit) {
  std::vector<Compiled> parts(targets.size());
  forEachOnCores(targets.size(), [&](size_t i) {
    parts[i] = compile(targets[i], {request, edit}, form);
  });

  GpuCode all;
  for (size_t i = 0; i < targets.size(); ++i) {
    Compiled &part = parts[i];
    // Only now, since lld resets options that the code generators read.
    if (part && form == CodeForm::Binary && targets[i].vendor != Vendor::Nvidia)
      part = link(targets[i], std::move(*part));
    if (!part)
      return tl::unexpected(concat("cannot compile the kernels for ",
                                   targets[i].name, ": ", part.error()));
    std::ranges::move(part->objects, std::back_inserter(all.objects));
    std::ranges::move(part->warnings, std::back_inserter(all.warnings));
  }
  return all;
}

} // namespace ccc
