// The application's own work, for a long wait to keep going.

#ifndef CCC_RUNTIME_BASE_IDLEHOOK_H
#define CCC_RUNTIME_BASE_IDLEHOOK_H

namespace ccc {

/// As `onIdle` and `onIdleContext` of cccConfig_t.
struct IdleHook {
  void (*function)(void *) = nullptr;
  void *context = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_IDLEHOOK_H
