// Finding a vendor's library and its functions. A library is never unloaded:
// drivers leave threads and exit handlers behind.

#ifndef CCC_RUNTIME_DEVICE_LIBRARY_H
#define CCC_RUNTIME_DEVICE_LIBRARY_H

#include "runtime/base/Error.h"

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace ccc::device {

struct Library {
  /// The first of `files` that loads. The error is the loader's.
  static Result<Library> load(const std::vector<std::string> &files);
  /// Those in this process whose file name starts with `prefix`, test drivers
  /// last.
  static std::vector<Library> findLoaded(std::string_view prefix);
  /// `file` in the emulator's folder.
  static Result<Library> loadTestDriver(std::string_view file);

  /// Null if there is none.
  void *find(const char *symbol) const;
  bool isTestDriver() const;

  void *handle = nullptr;
  std::string path;
};

/// A function of a library. `Pointer` comes from the vendor's header.
template <typename Pointer>
struct Entry {
  Pointer function = nullptr;
  const char *name = nullptr;
};

/// The base of a table of Entries, which its members' initialisers fill.
class EntryTable {
public:
  explicit EntryTable(Library library) : library(std::move(library)) {}

  /// Fails if a required entry is missing.
  Status checkComplete() const;

  Library library;

protected:
  struct Symbol {
    template <typename Pointer>
    operator Entry<Pointer>() const {
      return {reinterpret_cast<Pointer>(address), name};
    }

    void *address;
    const char *name;
  };

  Symbol required(const char *name);
  Symbol optional(const char *name) const { return {library.find(name), name}; }

private:
  std::vector<const char *> missing;
};

/// Tells a destructor whether it may still call the driver. Make it after the
/// driver has started.
class DriverLifetime {
public:
  DriverLifetime();
  /// True in a forked child, and once the process has begun to exit.
  bool isOver() const;

private:
  pid_t owner;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_LIBRARY_H
