#include "format/prover/Relay.h"

#include "format/planner/Planner.h"
#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {

static std::span<const ProxyMessage> messagesAt(const ProxyPlan &plan,
                                                const LinkEnd &end) {
  auto link = std::ranges::lower_bound(plan.links, end, {}, &ProxyLink::end);
  if (link == plan.links.end() || link->end != end)
    return {};
  return link->messages;
}

namespace {

struct Comparison {
  const Subject &subject;
  uint32_t rank;
  const ProxyPlan &rows;
  const ProxyPlan &proxy;

  bool agree(const ProxyMessage &ofRows, const ProxyMessage &ofProxy) const {
    if (ofRows.slice != ofProxy.slice ||
        !std::ranges::equal(ofRows.extents.of(rows.extents),
                            ofProxy.extents.of(proxy.extents)))
      return false;
    if (ofRows.guard == kNone || ofProxy.guard == kNone)
      return ofRows.guard == ofProxy.guard;
    const Guard &x = rows.guards[ofRows.guard];
    const Guard &y = proxy.guards[ofProxy.guard];
    return x.chunk == y.chunk && x.bytes == y.bytes && x.above == y.above;
  }

  Finding check(const LinkEnd &end) const {
    auto expected = messagesAt(rows, end), found = messagesAt(proxy, end);
    auto [wanted, got] = std::ranges::mismatch(
        expected, found,
        [this](const auto &x, const auto &y) { return agree(x, y); });
    bool isSpare = wanted == expected.end(), isMissing = got == found.end();
    if (isSpare && isMissing)
      return std::nullopt;
    return Report(subject, Check::Proxy, rank)
        .error(isSpare ? kScheduleSite : wanted->site,
               concat("rank ", rank, "'s proxy program and its rows disagree ",
                      "on message ", wanted - expected.begin(), ' ',
                      nameOfWay(end), ", on port ", end.port))
        .note(concat("expected ", isSpare ? "no more" : rows.str(*wanted),
                     "; found ", isMissing ? "no more" : proxy.str(*got)))
        .note(concat("the rows have ", counted(expected.size(), "message"),
                     " on this link, and the proxy program has ", found.size()))
        .finish();
  }
};

} // namespace

Finding checkProxy(const Subject &subject, const Program &proxy) {
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
    auto relayed = makeProxyPlan(proxy, subject.shape, rank, subject.channel);
    if (!relayed)
      return Report(subject, Check::Proxy, rank)
          .adopt(relayed.error())
          .note("this is in the proxy program")
          .finish();
    ProxyPlan ends =
        networkEndsOf(subject.plans[rank], subject.shape.nodeOf, rank);
    for (const ProxyPlan *side : {&ends, &*relayed})
      for (const ProxyLink &link : side->links)
        if (Finding found =
                Comparison{subject, rank, ends, *relayed}.check(link.end))
          return found;
  }
  return std::nullopt;
}

} // namespace ccc::prover
