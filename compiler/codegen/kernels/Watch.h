// Emits what makes every spin of a kernel end: the looks at the abort flag and
// the clock, and the report of a fault. A warp gives up as a whole.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_WATCH_H
#define CCC_COMPILER_CODEGEN_KERNELS_WATCH_H

#include "compiler/codegen/kernels/Links.h"
#include "format/kernel/Launch.h"

namespace ccc::kernels {

/// What a thread found when it polled a link.
struct LinkState {
  Int isReady;
  /// Of a header that has come: whether it is another call's.
  Int differs;
  Int peer;
  Int direction;
  Int site;
  /// The header's address.
  Int header;
};

class Watch {
public:
  /// Must be made before any control flow that may spin.
  Watch(Gpu &gpu, Record<kernel::Track> track);

  /// One wait.
  class Spin {
  public:
    explicit Spin(Watch &watch);
    /// After a round that found nothing to do. Now and then it looks at the
    /// abort flag and the clock, and then does `alsoCheck`.
    void idle(Body alsoCheck = [] {});
    void reset();
    /// Threads may call this apart. Then the warp calls `reportFaults`.
    /// Without `callTag` it reads the one from `describeCall`, which then takes
    /// a register for as long as the spin lasts.
    void judge(const LinkState &state,
               const std::optional<Int> &callTag = {}) const;

  private:
    Int isTimeToLook() const;

    Watch &watch;
    Variable rounds;
    Variable since;
    Variable overdue;
  };

  /// For what is bound to come unless the call is aborted, or another wait
  /// times out. `hasCome` is each thread's own.
  void await(llvm::function_ref<Int()> hasCome);

  /// What a report will say of the call.
  void describeCall(const Int &tag, const Stamp &stamp) const;
  /// Threads may call this apart, as they do `judge`.
  void noteWrongLength(const Int &sender, const Int &sentBytes) const;
  void reportFaults();

  Int isStopped();
  /// Ends the kernel's code. `beforeLeaving` is for a warp that gives up.
  void finish(Body beforeLeaving = [] {});

private:
  void report();

  Gpu &gpu;
  Record<kernel::Track> track;
  Label reporting;
  Label leaving;
  /// For a wrong length, `header` is that length.
  Variable kind, peer, direction, site, header;
  Variable tag, call, argumentHash, blockBytes;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_WATCH_H
