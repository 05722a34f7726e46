#include "runtime/catalog/MoverLibrary.h"

#include "format/Movers.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"
#include "runtime/catalog/ScalarMovers.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

namespace ccc {
namespace {

/// The words of CPUID, and the register state that the kernel saves.
struct Features {
  uint32_t basic = 0;
  uint32_t structured = 0;
  uint32_t extended = 0;
  uint32_t savedState = 0;

  bool covers(const Features &needed) const {
    return ((needed.basic & ~basic) | (needed.structured & ~structured) |
            (needed.extended & ~extended) |
            (needed.savedState & ~savedState)) == 0;
  }
};

constexpr uint32_t kXmmAndYmmState = 0x06;
constexpr uint32_t kMaskAndZmmState = 0xe0;

/// What each of kHostTargets adds to the one before, by the x86-64 psABI.
constexpr std::array<Features, kHostTargets.size()> kLevels = {{
    {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
              bit_CMPXCHG16B,
     .extended = bit_LAHF_LM},
    {.basic = bit_AVX | bit_F16C | bit_FMA | bit_MOVBE,
     .structured = bit_AVX2 | bit_BMI | bit_BMI2,
     .extended = bit_LZCNT,
     .savedState = kXmmAndYmmState},
    {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ |
                   bit_AVX512VL,
     .savedState = kMaskAndZmmState},
}};

using MoversByShape = std::array<Mover, kMoverShapes>;

} // namespace

static Features readFeatures() {
  Features features;
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &features.basic, &unused);
  __get_cpuid_count(7, 0, &unused, &features.structured, &unused, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &features.extended, &unused);
  if ((features.basic & bit_OSXSAVE) != 0)
    asm volatile("xgetbv" : "=a"(features.savedState), "=d"(unused) : "c"(0));
  return features;
}

std::vector<std::string_view> supportedHostTargets() {
  // CPUID traps in a virtual machine, so ask once.
  static const Features kFeatures = readFeatures();
  std::vector<std::string_view> targets;
  for (size_t i = 0; i < kLevels.size() && kFeatures.covers(kLevels[i]); ++i)
    targets.push_back(kHostTargets[i]);
  return targets;
}

static Result<FileDescriptor> writeToMemory(const CodeObject &object) {
  FileDescriptor file(memfd_create("ccc-movers", MFD_CLOEXEC));
  if (!file)
    return makeSystemError("cannot create a memory file for movers");
  for (std::string_view rest = object.image; !rest.empty();) {
    ssize_t written = retryInterrupted(
        [&] { return write(file.get(), rest.data(), rest.size()); });
    if (written < 0)
      return makeSystemError("cannot write movers to a memory file");
    rest.remove_prefix(written);
  }
  return file;
}

/// A path to `file` that dlopen has not seen: for one that it has, it returns
/// the earlier library, even if the descriptor is now another file's.
static Result<std::string> freshPathOf(const FileDescriptor &file) {
  // Not "self", which a debugger would take to mean itself.
  std::error_code error;
  std::string process = std::filesystem::read_symlink("/proc/self", error);
  if (error)
    return makeError(cccSystemError,
                     "loading movers needs /proc: ", error.message());
  for (std::string folder = concat("/proc/", process, "/fd/");;
       folder += "./") {
    std::string path = concat(folder, file.get());
    void *earlier = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!earlier)
      return path;
    dlclose(earlier);
  }
}

class MoverLibrary::SharedObject {
public:
  SharedObject(FileDescriptor file, void *handle)
      : file(std::move(file)), handle(handle) {}
  SharedObject(const SharedObject &) = delete;
  SharedObject &operator=(const SharedObject &) = delete;
  ~SharedObject() { dlclose(handle); }

  static Result<std::unique_ptr<SharedObject>> open(const CodeObject &object) {
    Result<FileDescriptor> file = writeToMemory(object);
    Result<std::string> path = file.and_then(freshPathOf);
    if (!path)
      return tl::unexpected(path.error());
    void *handle = dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle)
      return makeError(cccSystemError, "cannot load the bundle's ",
                       object.target, " movers: ", dlerror());
    return std::make_unique<SharedObject>(std::move(*file), handle);
  }

  void *lookUp(const std::string &name) const {
    return dlsym(handle, name.c_str());
  }

  template <typename NameOfShape>
  Result<MoversByShape> find(NameOfShape nameOfShape) const {
    MoversByShape movers{};
    for (size_t shape = 0; shape < kMoverShapes; ++shape) {
      std::string name = nameOfShape(static_cast<MoverShape>(shape));
      movers[shape] = reinterpret_cast<Mover>(lookUp(name));
      if (!movers[shape])
        return makeError(cccInvalidUsage, "the bundle has no mover ", name);
    }
    return movers;
  }

private:
  /// Kept open, so that its path stays this library's.
  FileDescriptor file;
  void *handle;
};

MoverLibrary::MoverLibrary() = default;
MoverLibrary::~MoverLibrary() = default;

/// The position in kHostTargets, or its size.
static size_t levelOf(std::string_view target) {
  return std::ranges::find(kHostTargets, target) - kHostTargets.begin();
}

static Result<const CodeObject *> chooseObject(const Bundle &bundle,
                                               std::string_view highestTarget) {
  size_t levels = supportedHostTargets().size();
  if (!highestTarget.empty()) {
    if (levelOf(highestTarget) == kHostTargets.size())
      return makeError(cccInvalidArgument, "'", highestTarget,
                       "' is not a host target; they run from ",
                       kHostTargets.front(), " to ", kHostTargets.back());
    levels = std::min(levels, levelOf(highestTarget) + 1);
  }
  if (levels == 0)
    return makeError(cccSystemError, "ccc needs an ", kHostTargets.front(),
                     " CPU, and this one is older");

  for (size_t level = levels; level-- > 0;)
    for (const CodeObject &object : bundle.codeObjects)
      if (object.target == kHostTargets[level])
        return &object;
  return makeError(cccInvalidUsage, "the bundle has no host movers for ",
                   kHostTargets[levels - 1], " or below");
}

Result<std::unique_ptr<MoverLibrary>>
MoverLibrary::load(const Bundle &bundle, std::string_view highestTarget) {
  Result<const CodeObject *> chosen = chooseObject(bundle, highestTarget);
  if (!chosen)
    return tl::unexpected(chosen.error());
  auto object = SharedObject::open(**chosen);
  if (!object)
    return tl::unexpected(object.error());
  Result<MoversByShape> copies = (*object)->find(copyMoverName);
  if (!copies)
    return tl::unexpected(copies.error());

  std::unique_ptr<MoverLibrary> library(new MoverLibrary);
  library->object = std::move(*object);
  library->targetName = kHostTargets[levelOf((*chosen)->target)];
  library->copies.copy = *copies;
  return library;
}

Result<MoverSet> MoverLibrary::ownMovers(size_t position) const {
  return object->find([&](MoverShape) { return ownMoverName(position); })
      .map([&](const MoversByShape &own) {
        return MoverSet{copies.copy, own, own};
      });
}

Converter MoverLibrary::converter(ElementType from, ElementType to) const {
  return reinterpret_cast<Converter>(object->lookUp(converterName(from, to)));
}

/// Complex numbers are summed and averaged a component at a time.
static ElementType componentOf(ElementType type) {
  if (traitsOf(type).kind != NumberKind::Complex)
    return type;
  return type == ElementType::C64 ? ElementType::F32 : ElementType::F64;
}

Result<MoverSet> MoverLibrary::movers(ElementType type, Operator op) const {
  auto findFor = [&](Operator wanted) -> Result<MoversByShape> {
    if (Mover mover = findScalarMover({type, wanted}))
      return MoversByShape{mover, mover, mover, mover};
    return object->find([&](MoverShape shape) {
      return moverName(componentOf(type), wanted, shape);
    });
  };
  Result<MoversByShape> reduce = findFor(combinationOf(op));
  Result<MoversByShape> extra = reduce;
  if (reduce && combinationOf(op) != op)
    extra = findFor(op == Operator::Average ? op : Operator::Product);
  if (!extra)
    return makeError(extra.error().code, extra.error().message,
                     ", so it cannot reduce ", traitsOf(type).name,
                     "; compile its schedules again with this version of ccc");
  MoverSet set = copies;
  set.reduce = *reduce;
  set.finish = op == Operator::Average ? *extra : *reduce;
  if (op == Operator::PreMulSum)
    set.multiply = (*extra)[static_cast<size_t>(MoverShape::Single)];
  return set;
}

} // namespace ccc
