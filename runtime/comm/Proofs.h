// No shape runs unproven, up to a limit on the rank count. What a bundle has no
// proof for is proven by whichever rank of each node needs it first; the
// verdict stays in shared memory for ranks that come later.

#ifndef CCC_RUNTIME_COMM_PROOFS_H
#define CCC_RUNTIME_COMM_PROOFS_H

#include "format/prover/Prover.h"
#include "runtime/base/Error.h"

#include <array>
#include <chrono>
#include <cstdint>

namespace ccc {

class Candidate;
class Job;

/// What this shape needs of its links. A refutation is the same
/// error on every rank and leaves the job sound; other errors break it.
Result<Proof> proofFor(Job &job, const Candidate &candidate, const Shape &shape,
                       std::chrono::nanoseconds timeout);

/// Whether a rank may lend its chunks on links of this protocol: out of place,
/// and in place. Each rank finds that out for itself.
std::array<bool, 2> findLending(const Program &program, const Shape &shape,
                                Protocol lentOn);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PROOFS_H
