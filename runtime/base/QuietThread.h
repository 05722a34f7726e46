// The library's own threads, which leave every signal to the application's.

#ifndef CCC_RUNTIME_BASE_QUIETTHREAD_H
#define CCC_RUNTIME_BASE_QUIETTHREAD_H

#include "runtime/base/System.h"

#include <pthread.h>

namespace ccc {

/// Runs the member function `Body` of `object`. Returns as pthread_create.
template <auto Body, typename T>
int startQuietThread(pthread_t &thread, T &object,
                     const pthread_attr_t *attributes = nullptr) {
  auto entry = [](void *self) -> void * {
    (static_cast<T *>(self)->*Body)();
    return nullptr;
  };
  // The new thread inherits the mask.
  SignalBlock block;
  return pthread_create(&thread, attributes, entry, &object);
}

} // namespace ccc

#endif // CCC_RUNTIME_BASE_QUIETTHREAD_H
