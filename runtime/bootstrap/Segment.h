// One process's view of a node's shared memory: the board, the directory, and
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
  /// Backs the board's next seat with memory, and returns it. Only the first
  /// rank to arrive may call it.
  Result<uint32_t> addSeat();
  /// As Job::attach, from any thread, once the job has started.
  Result<std::span<std::byte>> attach(const RegionKey &key, size_t bytes);

private:
  Status mapBoard();
  /// The first call opens it, for as many ranks as the node then has.
  Result<Directory *> openDirectory();

  SharedFile file;
  uint32_t ranks;
  Mapping boardMemory;
  std::mutex regionsMutex;
  std::optional<Directory> directory;
  /// By offset.
  std::map<uint64_t, Mapping> regions;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_SEGMENT_H
