#include "format/Files.h"

#include "format/Text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

namespace ccc {
namespace {

class OpenFile {
public:
  OpenFile(const std::string &path, int flags)
      : descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  OpenFile(const OpenFile &) = delete;
  OpenFile &operator=(const OpenFile &) = delete;
  ~OpenFile() {
    if (descriptor >= 0)
      ::close(descriptor);
  }

  explicit operator bool() const { return descriptor >= 0; }
  int get() const { return descriptor; }

  bool write(std::string_view bytes) const {
    while (!bytes.empty()) {
      ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR)
        return false;
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
  }

  /// A network file system may report a failed write only here.
  bool close() { return ::close(std::exchange(descriptor, -1)) == 0; }

private:
  int descriptor;
};

} // namespace

static tl::unexpected<std::string> cannot(const char *action,
                                          const std::string &path, int code) {
  return tl::unexpected(concat(path, ": cannot ", action, ": ",
                               std::generic_category().message(code)));
}

tl::expected<std::string, std::string> readFile(const std::string &path,
                                                uint64_t limit) {
  auto tooBig = [&] {
    return tl::unexpected(
        concat(path, ": is larger than the limit of ", counted(limit, "byte")));
  };
  OpenFile file(path, O_RDONLY);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    return cannot("read", path, errno);
  if (std::cmp_greater(status.st_size, limit) && S_ISREG(status.st_mode))
    return tooBig();

  std::string bytes;
  if (S_ISREG(status.st_mode))
    bytes.reserve(status.st_size);
  std::array<char, 16384> buffer;
  while (ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      return cannot("read", path, errno);
    if (bytes.size() + count > limit)
      return tooBig();
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

/// Unlike realpath, this also follows a link whose target does not exist yet.
static std::filesystem::path followLinks(std::filesystem::path path) {
  constexpr int kKernelLinkLimit = 40;
  for (int i = 0; i < kKernelLinkLimit; ++i) {
    std::error_code notALink;
    std::filesystem::path next = std::filesystem::read_symlink(path, notALink);
    if (notALink)
      break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Returns 0 or an errno. `earlier` is null if the file does not exist.
static int replace(const std::filesystem::path &target, std::string_view bytes,
                   const struct stat *earlier) {
  for (unsigned attempt = 0;; ++attempt) {
    std::string temporary =
        target.parent_path() / concat(".ccc-", getpid(), '-', attempt, ".tmp");
    OpenFile file(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (!file && errno == EEXIST)
      continue;
    if (!file)
      return errno;
    // Some file systems have no modes, which is no reason to fail.
    if (earlier)
      fchmod(file.get(), earlier->st_mode & ACCESSPERMS);
    if (file.write(bytes) && fsync(file.get()) == 0 && file.close() &&
        std::rename(temporary.c_str(), target.c_str()) == 0)
      return 0;
    int code = errno;
    unlink(temporary.c_str());
    return code;
  }
}

tl::expected<void, std::string> writeFileAtomically(const std::string &path,
                                                    std::string_view bytes) {
  struct stat status{};
  bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT)
    return cannot("write", path, errno);

  if (exists && !S_ISREG(status.st_mode)) {
    OpenFile file(path, O_WRONLY);
    if (!file || !file.write(bytes) || !file.close())
      return cannot("write", path, errno);
    return {};
  }
  if (int code = replace(followLinks(path), bytes, exists ? &status : nullptr))
    return cannot("write", path, code);
  return {};
}

} // namespace ccc
