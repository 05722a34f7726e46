// Says where in the shared file each region is: a hash table, itself in that
// file, whose chains only ever grow at the head. It has no lock, so a rank that
// dies or stops holds nobody up. Any thread may use it.

#ifndef CCC_RUNTIME_BOOTSTRAP_DIRECTORY_H
#define CCC_RUNTIME_BOOTSTRAP_DIRECTORY_H

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/SharedFile.h"

#include <atomic>
#include <cstdint>

namespace ccc {

class Directory {
public:
  /// The table starts at `offset`, and regions follow it. `file` must outlive
  /// the result. `ranks` are those of the node.
  static Result<Directory> open(const SharedFile &file, uint64_t offset,
                                uint32_t ranks);

  /// The region's offset, which the first caller with this key picks.
  Result<uint64_t> locate(const RegionKey &key, uint64_t bytes);

private:
  struct Header;
  struct Entry;
  /// The position of an entry, counted from 1. Zero ends a chain.
  using EntryId = uint32_t;

  Directory(const SharedFile &file, uint64_t offset, uint32_t ranks);

  uint64_t entryOffset(uint64_t id) const;
  Header &header() const;
  Entry &entry(EntryId id) const;
  std::atomic<EntryId> &bucket(const RegionKey &key) const;
  EntryId find(EntryId chain, const RegionKey &key) const;
  Result<EntryId> makeEntry(const RegionKey &key, uint64_t bytes);
  Result<EntryId> findOrInsert(const RegionKey &key, uint64_t bytes);

  const SharedFile *file;
  uint64_t tableOffset;
  uint32_t buckets;
  uint32_t capacity;
  Mapping table;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_DIRECTORY_H
