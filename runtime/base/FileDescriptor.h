// The owner of a file descriptor.

#ifndef CCC_RUNTIME_BASE_FILEDESCRIPTOR_H
#define CCC_RUNTIME_BASE_FILEDESCRIPTOR_H

#include <unistd.h>

#include <utility>

namespace ccc {

class FileDescriptor {
public:
  FileDescriptor() = default;
  /// Takes the result of a system call: a negative number owns nothing.
  explicit FileDescriptor(int number) : number(number) {}
  FileDescriptor(FileDescriptor &&other) noexcept
      : number(std::exchange(other.number, -1)) {}
  FileDescriptor &operator=(FileDescriptor &&other) noexcept {
    reset(std::exchange(other.number, -1));
    return *this;
  }
  ~FileDescriptor() { reset(); }

  int get() const { return number; }
  explicit operator bool() const { return number >= 0; }

  void reset(int replacement = -1) {
    // Linux frees the number even if close is interrupted, so never retry.
    if (number >= 0)
      ::close(number);
    number = replacement;
  }

private:
  int number = -1;
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_FILEDESCRIPTOR_H
