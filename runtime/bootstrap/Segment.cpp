#include "runtime/bootstrap/Segment.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

/// Regions up to this size get their pages when they are mapped, in one call
/// rather than one fault a page in the first messages.
constexpr size_t kPrefaultBytes = 1 << 20;

struct OpenSegments {
  std::mutex mutex;
  std::map<std::pair<dev_t, ino_t>, std::weak_ptr<Segment>> byFile;
};

} // namespace

Result<std::shared_ptr<Segment>> Segment::open(SharedFile file,
                                               uint32_t ranks) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0)
    return makeSystemError("cannot examine shared memory");

  auto &segments = perProcess<OpenSegments>();
  std::lock_guard lock(segments.mutex);
  std::erase_if(segments.byFile,
                [](const auto &entry) { return entry.second.expired(); });
  std::weak_ptr<Segment> &known =
      segments.byFile[{status.st_dev, status.st_ino}];
  if (std::shared_ptr<Segment> segment = known.lock())
    return segment;

  auto segment = std::make_shared<Segment>(std::move(file), ranks);
  return segment->mapBoard().map([&] {
    known = segment;
    return segment;
  });
}

Status Segment::mapBoard() {
  return file.commit(0, pageBytes())
      .and_then([&] {
        return file.map(0, roundUpToPages(Board::bytesFor(ranks)),
                        Mapping::Faults::OnFirstTouch);
      })
      .map([&](Mapping mapping) { boardMemory = std::move(mapping); });
}

Result<uint32_t> Segment::addSeat() {
  uint32_t seat = board().seats();
  // Doubling keeps the system calls few.
  if (seat == 0 || std::has_single_bit(seat))
    for (auto [offset, bytes] :
         Board::extentsOf(std::clamp(2 * seat, 1U, ranks), ranks))
      if (Status status = file.commit(offset, bytes); !status)
        return tl::unexpected(status.error());
  board().addSeat();
  return seat;
}

Result<Directory *> Segment::openDirectory() {
  std::lock_guard lock(regionsMutex);
  if (directory)
    return &*directory;
  return Directory::open(file, boardMemory.bytes().size(), board().seats())
      .map([&](Directory opened) {
        return &directory.emplace(std::move(opened));
      });
}

Result<std::span<std::byte>> Segment::attach(const RegionKey &key,
                                             size_t bytes) {
  if (bytes == 0)
    return std::span<std::byte>();
  if (Status room = SharedFile::checkRoom(bytes); !room)
    return tl::unexpected(room.error());
  Result<uint64_t> offset = openDirectory().and_then(
      [&](Directory *table) { return table->locate(key, bytes); });
  if (!offset)
    return tl::unexpected(offset.error());

  std::lock_guard lock(regionsMutex);
  if (auto known = regions.find(*offset); known != regions.end())
    return known->second.bytes();
  auto faults = bytes <= kPrefaultBytes ? Mapping::Faults::Now
                                        : Mapping::Faults::OnFirstTouch;
  // Every process commits, since the one that picked the offset may have died.
  return file.commit(*offset, bytes)
      .and_then([&] { return file.map(*offset, bytes, faults); })
      .map([&](Mapping mapping) {
        return (regions[*offset] = std::move(mapping)).bytes();
      });
}

} // namespace ccc
