#include "emulator/driver/Code.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace ccc::emulator {
namespace {

/// EF_AMDGPU_MACH, from LLVM's guide to the AMDGPU back end.
constexpr std::array<std::pair<std::string_view, uint32_t>, 7> kAmdChips{
    {{"gfx906", 0x2f},
     {"gfx908", 0x30},
     {"gfx90a", 0x3f},
     {"gfx942", 0x4c},
     {"gfx950", 0x4f},
     {"gfx1030", 0x36},
     {"gfx1100", 0x41}}};

template <typename T>
T readAt(const char *image, uint64_t offset) {
  T value;
  std::memcpy(&value, image + offset, sizeof(value));
  return value;
}

/// The vendors' calls take no size, so an image's own offsets are trusted.
struct Elf {
  explicit Elf(const char *image)
      : image(image), header(readAt<Elf64_Ehdr>(image, 0)) {
    for (uint32_t index = 0; index < header.e_shnum; ++index)
      sections.push_back(readAt<Elf64_Shdr>(
          image, header.e_shoff + index * sizeof(Elf64_Shdr)));
  }

  std::string_view bytes() const {
    uint64_t end = header.e_shoff + sections.size() * sizeof(Elf64_Shdr);
    for (const Elf64_Shdr &section : sections)
      if (section.sh_type != SHT_NOBITS)
        end = std::max(end, section.sh_offset + section.sh_size);
    return {image, end};
  }

  /// Those of `type` that end in `suffix`, without it.
  std::set<std::string> symbols(int type, std::string_view suffix) const {
    std::set<std::string> names;
    for (const Elf64_Shdr &table : sections) {
      if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
        continue;
      for (uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
        auto symbol = readAt<Elf64_Sym>(image, table.sh_offset + at);
        std::string_view name =
            image + sections[table.sh_link].sh_offset + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) == type &&
            symbol.st_shndx != SHN_UNDEF && name.ends_with(suffix))
          names.emplace(name.substr(0, name.size() - suffix.size()));
      }
    }
    return names;
  }

  const char *image;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;
};

/// A cubin runs on its own major version, from its minor one up.
bool runsHere(const Elf64_Ehdr &cubin) {
  // Version 8 of the ABI moved the field.
  int shift = cubin.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  int built = static_cast<int>(cubin.e_flags >> shift & 0xff);
  int chip = knobs().computeCapability();
  return built / 10 == chip / 10 && built <= chip;
}

} // namespace

Result<std::shared_ptr<const Code>> Code::load(const void *image) {
  if (!image)
    return brokenRule(Error::InvalidValue, "the image is null");
  const char *start = static_cast<const char *>(image);
  auto code = std::make_shared<Code>();
  CCC_TRY(std::strncmp(start, ELFMAG, SELFMAG) == 0 ? code->loadElf(start)
                                                    : code->loadPtx(start));
  return code;
}

Status Code::loadPtx(std::string_view text) {
  constexpr std::string_view kTarget = ".target sm_";
  constexpr std::string_view kEntry = ".entry ";
  size_t target = text.find(kTarget);
  if (kVendor != Vendor::Nvidia || target == std::string_view::npos)
    return Failure(Error::InvalidImage);
  if (knobs().target.empty())
    return Failure(Error::NoBinaryForGpu);
  if (std::strtol(&text[target + kTarget.size()], nullptr, 10) >
      knobs().computeCapability())
    return Failure(Error::InvalidPtx);
  for (size_t at = 0; (at = text.find(kEntry, at)) != std::string_view::npos;) {
    at += kEntry.size();
    kernels.emplace(text.substr(at, text.find_first_of("( \n", at) - at));
  }
  image = Image::Ptx;
  return {};
}

Status Code::loadElf(const char *start) {
  if (start[EI_CLASS] != ELFCLASS64)
    return Failure(Error::InvalidImage);
  Elf elf(start);
  if (knobs().target.empty())
    return elf.header.e_machine == EM_X86_64 ? loadLibrary(elf.bytes())
                                             : Failure(Error::NoBinaryForGpu);
  if (kVendor == Vendor::Nvidia) {
    if (elf.header.e_machine != EM_CUDA || !knobs().cubins)
      return Failure(Error::InvalidImage);
    if (!runsHere(elf.header))
      return Failure(Error::NoBinaryForGpu);
    kernels = elf.symbols(STT_FUNC, "");
    image = Image::Cubin;
    return {};
  }
  if (elf.header.e_machine != EM_AMDGPU || elf.header.e_type != ET_DYN)
    return Failure(Error::InvalidImage);
  if (std::ranges::none_of(kAmdChips, [&](const auto &chip) {
        return chip.first == knobs().amdChip() &&
               chip.second == (elf.header.e_flags & 0xff);
      }))
    return Failure(Error::NoBinaryForGpu);
  kernels = elf.symbols(STT_OBJECT, ".kd");
  image = Image::Hsaco;
  return {};
}

Status Code::loadLibrary(std::string_view bytes) {
  file.reset(memfd_create("ccc-emulated-module", MFD_CLOEXEC));
  if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    return Failure(Error::OutOfMemory);
  // Not /proc/self, which a sanitizer's symbolizer could not follow.
  std::string path =
      "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file.get());
  void *opened = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!opened) {
    std::fprintf(stderr, "ccc emulator: %s\n", dlerror());
    return Failure(Error::InvalidImage);
  }
  library = {opened, dlclose};
  image = Image::Emulated;
  return {};
}

Result<Function> Code::find(const std::string &name) const {
  if (!library)
    return kernels.contains(name) ? Result<Function>()
                                  : Failure(Error::NotFound);
  std::string sizeName = name + std::string(kernel::kParameterBytesSuffix);
  void *entry = dlsym(library.get(), name.c_str());
  void *size = dlsym(library.get(), sizeName.c_str());
  if (!entry || !size)
    return Failure(Error::NotFound);
  return Function{0, reinterpret_cast<kernel::EmulatedKernel>(entry),
                  *static_cast<const uint32_t *>(size)};
}

} // namespace ccc::emulator
