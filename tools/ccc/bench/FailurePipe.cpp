#include "tools/ccc/bench/FailurePipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <tuple>

namespace ccc::bench {
namespace {

/// No larger than a pipe writes in one piece.
struct Record {
  ExitStatus status;
  std::array<char, PIPE_BUF - sizeof(ExitStatus)> message;
};

} // namespace

FailurePipe::FailurePipe() { std::ignore = pipe2(ends.data(), O_NONBLOCK); }

FailurePipe::~FailurePipe() {
  for (int end : ends)
    if (end >= 0)
      close(end);
}

std::optional<Failure> FailurePipe::first() const {
  Record record{};
  if (read(ends[0], &record, sizeof record) != sizeof record)
    return std::nullopt;
  return Failure{record.status, record.message.data()};
}

void FailurePipe::send(int writeEnd, const Failure &failure) {
  Record record{failure.status, {}};
  failure.message.copy(record.message.data(), record.message.size() - 1);
  // A full pipe already holds the first failure.
  std::ignore = write(writeEnd, &record, sizeof record);
}

} // namespace ccc::bench
