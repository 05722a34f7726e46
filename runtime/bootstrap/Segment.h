// One process's view of a job's shared memory: the board, the directory, and
// then the regions.
//
// Ranks that are threads of one process share one Segment. They see each region
// at one address, so ThreadSanitizer can follow their synchronisation.

#ifndef CCC_RUNTIME_BOOTSTRAP_SEGMENT_H
#define CCC_RUNTIME_BOOTSTRAP_SEGMENT_H

#include "runtime/bootstrap/Board.h"
#include "runtime/bootstrap/Directory.h"
#include "runtime/bootstrap/SharedFile.h"

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace ccc {

class Segment {
public:
  /// This process's view of `file`, which may be new and empty.
  static Result<std::shared_ptr<Segment>> open(SharedFile file, uint32_t ranks);
  /// Use `open`.
  Segment(SharedFile file, uint32_t ranks)
      : file(std::move(file)), ranks(ranks) {}

  int descriptor() const { return file.descriptor(); }
  Board board() const { return {boardMemory.bytes().data(), ranks}; }
  /// As Job::attach, from any thread.
  Result<std::span<std::byte>> attach(const RegionKey &key, size_t bytes);

private:
  Status mapTables();

  SharedFile file;
  uint32_t ranks;
  Mapping boardMemory;
  std::optional<Directory> directory;
  std::mutex regionsMutex;
  /// By offset.
  std::map<uint64_t, Mapping> regions;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_SEGMENT_H
