// State that each thread has its own of.
//
// A plain thread_local is destroyed by exit() before the exit handlers run, and
// those may still call the library. This lasts until its thread ends, and is
// made again if another destructor of that thread asks for it.

#ifndef CCC_RUNTIME_BASE_PERTHREAD_H
#define CCC_RUNTIME_BASE_PERTHREAD_H

#include <pthread.h>

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <utility>

namespace ccc {

/// One T for each thread. If the process has run out of thread keys, what the T
/// owns is not freed when its thread ends.
template <typename T>
T &perThread() {
  alignas(T) static thread_local std::array<std::byte, sizeof(T)> storage;
  static thread_local T *instance = nullptr;
  if (instance) [[likely]]
    return *instance;

  static const auto kKey = []() -> std::optional<pthread_key_t> {
    pthread_key_t key{};
    auto destroy = [](void *) {
      std::destroy_at(std::exchange(instance, nullptr));
    };
    return pthread_key_create(&key, destroy) == 0 ? std::optional(key)
                                                  : std::nullopt;
  }();
  instance = new (storage.data()) T;
  if (kKey)
    pthread_setspecific(*kKey, instance);
  return *instance;
}

} // namespace ccc

#endif // CCC_RUNTIME_BASE_PERTHREAD_H
