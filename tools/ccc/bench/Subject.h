// The library that is measured, as one rank uses it. It is libccc, unless a
// program brings a rival to be timed by the same method.

#ifndef CCC_TOOLS_CCC_BENCH_SUBJECT_H
#define CCC_TOOLS_CCC_BENCH_SUBJECT_H

#include "runtime/include/ccc.h"
#include "tools/ccc/bench/Report.h"
#include "tools/ccc/bench/Workload.h"

#include <memory>
#include <string>

namespace ccc::bench {

class Subject {
public:
  virtual ~Subject() = default;

  virtual cccResult_t makeId(cccUniqueId &id) = 0;
  /// `device` is as CCC_DEVICE. If it is a GPU, it is also the current one.
  virtual cccResult_t join(const Options &options, const cccUniqueId &id,
                           int rank, const std::string &device) = 0;
  /// Once it has joined. A rival is only ever run on one node.
  virtual cccResult_t locate(Spread &) { return cccSuccess; }
  /// Registers a buffer, until the end.
  virtual cccResult_t lend(void *buffer, size_t bytes) = 0;
  virtual cccResult_t call(const Workload &workload, const Target &target) = 0;
  /// Names what the last call ran.
  virtual cccResult_t describe(Measurement &measured) = 0;
  /// Of calls that had already returned.
  virtual cccResult_t laterError() = 0;
  virtual std::string explain(cccResult_t result) = 0;
  /// Ends the peers' calls, if it has joined.
  virtual void abort() = 0;
};

std::unique_ptr<Subject> makeCccSubject();

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_SUBJECT_H
