// Mappings that a driver should be asked for only once, however many use them.
// Any thread may call; each mapping is made and undone under the table's lock,
// so that a new one never meets the remains of the last.

#ifndef CCC_RUNTIME_DEVICE_SHAREDMAPPINGS_H
#define CCC_RUNTIME_DEVICE_SHAREDMAPPINGS_H

#include "runtime/device/Device.h"
#include "runtime/device/Library.h"

#include <map>
#include <mutex>

namespace ccc::device {

/// It must outlive what it returns.
template <typename Key>
class SharedMappings {
public:
  /// Calls `map`, which returns a Result<DeviceMemory>, for the first user.
  /// `user` is kept alive with the result.
  template <typename Map>
  Result<DeviceMemory> acquire(const Key &key, const Owned &user, Map map) {
    std::unique_lock lock(mutex);
    auto place = mappings.find(key);
    if (place == mappings.end()) {
      Result<DeviceMemory> made = map();
      if (!made)
        return made;
      place = mappings.emplace(key, Counted{std::move(*made)}).first;
    }
    ++place->second.users;
    const DeviceMemory &memory = place->second.memory;
    lock.unlock();
    auto drop = [this, place, user, lifetime = DriverLifetime()](void *) {
      // A forked child may have inherited the lock from another thread.
      if (!lifetime.isOver())
        release(place);
    };
    return DeviceMemory{memory.address, Owned(memory.owner.get(), drop)};
  }

private:
  struct Counted {
    DeviceMemory memory;
    size_t users = 0;
  };

  void release(typename std::map<Key, Counted>::iterator place) {
    std::lock_guard lock(mutex);
    if (--place->second.users == 0)
      mappings.erase(place);
  }

  std::mutex mutex;
  std::map<Key, Counted> mappings;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_SHAREDMAPPINGS_H
