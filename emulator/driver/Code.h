// A module's image. The emulator's own is loaded to be run. One for hardware is
// only checked against the chip that the driver poses as, and searched.

#ifndef CCC_EMULATOR_DRIVER_CODE_H
#define CCC_EMULATOR_DRIVER_CODE_H

#include "emulator/driver/State.h"
#include "runtime/base/FileDescriptor.h"

namespace ccc::emulator {

class Code {
public:
  static Result<std::shared_ptr<const Code>> load(const void *image);

  Image kind() const { return image; }
  /// Its module is not set.
  Result<Function> find(const std::string &name) const;

private:
  Status loadPtx(std::string_view text);
  Status loadElf(const char *start);
  Status loadLibrary(std::string_view bytes);

  Image image = Image::None;
  std::set<std::string> kernels;
  /// It stays open, because dlopen tells libraries apart by their paths.
  FileDescriptor file;
  std::shared_ptr<void> library;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_DRIVER_CODE_H
