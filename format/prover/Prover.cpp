#include "format/prover/Prover.h"

#include "format/prover/Loans.h"
#include "format/prover/Machine.h"
#include "format/prover/Order.h"
#include "format/prover/Postconditions.h"
#include "format/prover/Races.h"
#include "format/prover/Relay.h"
#include "format/prover/Report.h"
#include "format/prover/Subject.h"

#include <algorithm>

namespace ccc {

using namespace prover;

std::string_view nameOf(Check check) {
  switch (check) {
  case Check::Planning:
    return "planning";
  case Check::Limit:
    return "limit";
  case Check::Result:
    return "result";
  case Check::EqualBits:
    return "equal-bits";
  case Check::Deadlock:
    return "deadlock";
  case Check::Race:
    return "race";
  case Check::UninitialisedRead:
    return "uninitialised-read";
  case Check::ForbiddenAccess:
    return "forbidden-access";
  case Check::UnmatchedMessage:
    return "unmatched-message";
  case Check::UnequalExtents:
    return "unequal-extents";
  case Check::Pool:
    return "pool";
  case Check::Proxy:
    return "proxy";
  case Check::OperandOrder:
    return "operand-order";
  }
  return "unknown";
}

/// Causes come before their effects, and what is wrong in any placement before
/// what is wrong only in place.
static Finding checkData(const Subject &subject, const Order &order,
                         Proof &proof) {
  if (Finding found = findRace(subject, order, Placement::OutOfPlace))
    return found;
  auto outcome = execute(subject, order);
  if (!outcome)
    return outcome.error();
  if (subject.program.collective == Collective::Barrier)
    return checkBarrier(subject, order);
  if (Finding found = checkOutputs(subject, order, *outcome))
    return found;
  if (outcome->disorder)
    return outcome->disorder;
  proof.ordered &= outcome->isOrdered;
  proof.reproducible &= !subject.program.allowsUnequalBits &&
                        outcome->values.areFinalsInRankOrder();
  if (outcome->unequalExtents || !subject.mayBeInPlace())
    return outcome->unequalExtents;
  if (Finding found = findRace(subject, order, Placement::InPlace))
    return found;
  return outcome->overwrittenInput;
}

namespace {

/// What the channels and block sizes so far need of the runtime.
struct Needs {
  void take(const Subject &subject, const Order &order) {
    isStale |= order.depth > proof.depth && (proof.window > 1 || fullPool);
    proof.depth = std::max(proof.depth, order.depth);
    if (auto window = findWindow(subject, order, proof.depth))
      proof.window = std::max(proof.window, *window);
    else if (!fullPool)
      fullPool = std::move(window.error());
  }

  Proof proof;
  Finding fullPool;
  /// Some window was found for a smaller depth, and so may be too large.
  bool isStale = false;
};

/// Checks that the channels cut chunks alike, and each move their own share.
/// Then they touch different bytes over different links, and cannot interfere.
class Shares {
public:
  Finding take(const Subject &subject) {
    const Plan &plan = subject.plans[0];
    uint32_t channels = subject.shape.tuning.channels;
    if (subject.channel == 0)
      parts = plan.parts;
    if (plan.parts != parts)
      return refute(subject,
                    concat(counted(parts, "chunk"),
                           " in a block, as on channel 0; found ", plan.parts));
    if (plan.shares != channels)
      return refute(subject,
                    concat(counted(channels, "share"),
                           ", one for each channel; found ", plan.shares));
    if (plan.share >= channels ||
        std::ranges::find(taken, plan.share) != taken.end())
      return refute(subject, concat("a share of its own; found ", plan.share));
    taken.push_back(plan.share);
    return std::nullopt;
  }

private:
  static Refutation refute(const Subject &subject, std::string_view expected) {
    return Report(subject, Check::Planning, 0)
        .error(kScheduleSite,
               "rank 0's channels do not cover each chunk exactly once")
        .note(concat("expected ", expected))
        .finish();
  }

  uint32_t parts = 0;
  std::vector<uint32_t> taken;
};

} // namespace

/// Gives `check` the order of the rows for each mix of block sizes, until it
/// finds something.
template <typename Visit>
static Finding forEachOrder(Subject &subject, Visit check) {
  auto cases = sizesToTry(subject);
  if (!cases)
    return std::move(cases.error());
  for (BlockSizes &sizes : *cases) {
    subject.sizes = std::move(sizes);
    auto order = findOrder(subject);
    if (!order)
      return std::move(order.error());
    if (Finding found = check(*order))
      return found;
  }
  return std::nullopt;
}

static Finding proveChannel(Subject &subject, Needs &needs) {
  return forEachOrder(subject, [&](const Order &order) {
    Finding found = checkData(subject, order, needs.proof);
    if (!found)
      needs.take(subject, order);
    return found;
  });
}

static Finding proveChannels(const Program &program,
                             const std::optional<Program> &proxy,
                             const Shape &shape, Needs &needs) {
  Spending spending;
  Shares shares;
  for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
    auto subject = planAllRanks(program, shape, channel, spending);
    if (!subject)
      return std::move(subject.error());
    Finding found = shares.take(*subject);
    if (!found)
      found = proveChannel(*subject, needs);
    if (!found && proxy && subject->spansNodes())
      found = checkProxy(*subject, *proxy);
    if (found)
      return found;
  }
  return std::nullopt;
}

tl::expected<Proof, Refutation> prove(const Program &program,
                                      const Shape &shape) {
  return prove(program, std::nullopt, shape);
}

tl::expected<Proof, Refutation> prove(const Program &program,
                                      const std::optional<Program> &proxy,
                                      const Shape &shape) {
  if (shape.ranks == 0 || shape.tuning.channels == 0)
    return tl::unexpected(
        Report({program, shape, traitsOf(program.collective)}, Check::Planning,
               0)
            .error(kScheduleSite, "the shape has no rank or no channel")
            .finish());

  Needs needs;
  do {
    needs = {{needs.proof.depth}};
    if (Finding found = proveChannels(program, proxy, shape, needs))
      return tl::unexpected(std::move(*found));
  } while (needs.isStale);
  if (needs.fullPool)
    return tl::unexpected(std::move(*needs.fullPool));
  return needs.proof;
}

/// Fills in the verdicts that are still open. Returns what stopped it, if
/// anything did.
static Finding checkLoans(Subject &subject, Lending &lending) {
  return forEachOrder(subject, [&](const Order &order) -> Finding {
    if (!lending.outOfPlace)
      lending.outOfPlace =
          findOverwrittenLoan(subject, order, Placement::OutOfPlace);
    if (!lending.inPlace)
      lending.inPlace =
          subject.mayBeInPlace()
              ? findOverwrittenLoan(subject, order, Placement::InPlace)
              : lending.outOfPlace;
    return std::nullopt;
  });
}

static void makeLocalLinksDirect(Subject &subject, Protocol protocol) {
  const std::vector<uint32_t> &nodeOf = subject.shape.nodeOf;
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    for (LinkEnd &end : subject.plans[rank].links)
      if (end.protocol == protocol &&
          (nodeOf.empty() || nodeOf[end.peer] == nodeOf[rank]))
        end.protocol = Protocol::Direct;
}

Lending proveLending(const Program &program, const Shape &shape,
                     Protocol lentOn) {
  Lending lending;
  Spending spending;
  for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
    auto subject = planAllRanks(program, shape, channel, spending);
    if (subject)
      makeLocalLinksDirect(*subject, lentOn);
    if (Finding unknown =
            subject ? checkLoans(*subject, lending) : subject.error())
      return {unknown, unknown};
  }
  return lending;
}

} // namespace ccc
