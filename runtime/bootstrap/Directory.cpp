#include "runtime/bootstrap/Directory.h"

#include <algorithm>

namespace ccc {

/// Both only hand out numbers, so relaxed order is enough.
struct Directory::Header {
  std::atomic<uint64_t> entriesTaken;
  std::atomic<uint64_t> bytesTaken;
};

/// Constant once it is in a chain.
struct Directory::Entry {
  RegionKey key;
  uint64_t offset;
  uint64_t bytes;
  EntryId next;
};

Directory::Directory(const SharedFile &file, uint64_t offset, uint32_t ranks)
    : file(&file), tableOffset(offset) {
  // Only the buckets and the entries in use cost memory.
  uint64_t pairs = uint64_t{ranks} * ranks;
  buckets = std::min<uint64_t>(512 + 2 * pairs, 1 << 20);
  capacity = std::min<uint64_t>((1 << 14) + 256 * pairs, 1 << 24);
}

Result<Directory> Directory::open(const SharedFile &file, uint64_t offset,
                                  uint32_t ranks) {
  Directory directory(file, offset, ranks);
  return file.commit(offset, directory.entryOffset(1))
      .and_then([&] {
        uint64_t bytes = directory.entryOffset(directory.capacity + 1);
        return file.map(offset, roundUpToPages(bytes),
                        Mapping::Faults::OnFirstTouch);
      })
      .map([&](Mapping table) {
        directory.table = std::move(table);
        return std::move(directory);
      });
}

uint64_t Directory::entryOffset(uint64_t id) const {
  return sizeof(Header) + buckets * sizeof(EntryId) + (id - 1) * sizeof(Entry);
}

Directory::Header &Directory::header() const {
  return *reinterpret_cast<Header *>(table.bytes().data());
}

Directory::Entry &Directory::entry(EntryId id) const {
  return *reinterpret_cast<Entry *>(table.bytes().data() + entryOffset(id));
}

std::atomic<Directory::EntryId> &Directory::bucket(const RegionKey &key) const {
  uint64_t hash = 0;
  for (uint64_t word : key) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  auto *first = reinterpret_cast<std::atomic<EntryId> *>(&header() + 1);
  return first[hash % buckets];
}

Directory::EntryId Directory::find(EntryId chain, const RegionKey &key) const {
  while (chain != 0 && entry(chain).key != key)
    chain = entry(chain).next;
  return chain;
}

Result<Directory::EntryId> Directory::makeEntry(const RegionKey &key,
                                                uint64_t bytes) {
  uint64_t id =
      header().entriesTaken.fetch_add(1, std::memory_order_relaxed) + 1;
  if (id > capacity)
    return makeError(cccSystemError, "the job has reached its limit of ",
                     capacity, " regions of shared memory");
  if (Status status =
          file->commit(tableOffset + entryOffset(id), sizeof(Entry));
      !status)
    return tl::unexpected(status.error());
  uint64_t taken = header().bytesTaken.fetch_add(roundUpToPages(bytes),
                                                 std::memory_order_relaxed);
  entry(id) = {key, tableOffset + table.bytes().size() + taken, bytes, 0};
  return static_cast<EntryId>(id);
}

Result<Directory::EntryId> Directory::findOrInsert(const RegionKey &key,
                                                   uint64_t bytes) {
  // Each acquire pairs with the releases of the exchange below, which publish
  // the entries of the chain.
  std::atomic<EntryId> &head = bucket(key);
  EntryId chain = head.load(std::memory_order_acquire);
  if (EntryId found = find(chain, key))
    return found;
  Result<EntryId> made = makeEntry(key, bytes);
  while (made) {
    entry(*made).next = chain;
    if (head.compare_exchange_weak(chain, *made, std::memory_order_acq_rel))
      break;
    // Losing a race for one key leaves a hole in the file, which costs nothing.
    if (EntryId found = find(chain, key))
      return found;
  }
  return made;
}

Result<uint64_t> Directory::locate(const RegionKey &key, uint64_t bytes) {
  return findOrInsert(key, bytes).and_then([&](EntryId id) -> Result<uint64_t> {
    if (entry(id).bytes == bytes)
      return entry(id).offset;
    return makeError(cccInternalError, "shared region ", key[0], '/', key[1],
                     '/', key[2], " has ", entry(id).bytes, " bytes, but ",
                     bytes, " were asked for");
  });
}

} // namespace ccc
