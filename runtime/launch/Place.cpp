#include "runtime/launch/Place.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/bootstrap/UniqueId.h"
#include "runtime/launch/Origin.h"
#include "runtime/launch/Stores.h"

#include <mutex>

namespace ccc {
namespace {

struct Calls {
  std::mutex mutex;
  uint32_t count = 0;
};

/// Below Linux's ephemeral ports and torchrun's usual ones. Jobs that share a
/// host are likely to get different ports.
uint16_t defaultPortOf(std::string_view jobName) {
  constexpr uint32_t kFirst = 20000, kCount = 9000;
  uint32_t hash = 0;
  for (unsigned char letter : jobName)
    hash = (hash * 131 + letter) % kCount;
  return kFirst + hash;
}

/// Its host is empty if nothing names one.
Result<HostAndPort> findRoot(const LaunchVariables &own, const Origin &origin) {
  if (!own.root.host.empty())
    return own.root;
  Result<HostAndPort> master = readHostAndPort("MASTER_ADDR");
  if (!master)
    return master;
  // Any port there is PyTorch's.
  if (!master->host.empty() || !origin.hostsVariable)
    return HostAndPort{master->host};
  std::string_view list = readVariable(origin.hostsVariable);
  std::string host = firstHostOf(list);
  if (host.empty() && !list.empty())
    return makeError(cccInvalidUsage, origin.hostsVariable,
                     " must be a list of hosts, not '", list, '\'');
  return HostAndPort{host};
}

/// Finds the id by the first way that is open. What decides is the same on all
/// ranks, unless their machines or programs differ.
class IdFinder {
public:
  IdFinder(const LaunchVariables &own, Origin &origin, Sharing sharing)
      : own(own), origin(origin), sharing(std::move(sharing)) {}

  Result<cccUniqueId> find();

  /// How it was found: "through PMIx".
  std::string way;

private:
  bool openPmix();
  std::string nameOnMachine() const;
  Result<cccUniqueId> derive(const HostAndPort &root);
  template <typename Share>
  Result<cccUniqueId> share(std::string_view through,
                            Result<cccUniqueId> (*makeId)(), Share share);
  Error explainLack(const HostAndPort &root) const;

  const LaunchVariables &own;
  Origin &origin;
  Sharing sharing;
  /// Why the launcher's store cannot be used.
  Status store;
};

Result<cccUniqueId> IdFinder::find() {
  bool choseRoot = !own.root.host.empty() && origin.ranks != 0;
  if (origin.ranks == 1) {
    way = "by itself";
    return makeLocalId();
  }
  // A launcher's store may not serve a second program that a script starts.
  std::string name = nameOnMachine();
  if (!choseRoot && name.empty() && openPmix())
    return share("PMIx", makeUniqueId, shareByPmix);
  if (origin.ranks == 0)
    return tl::unexpected(store.error());

  Result<HostAndPort> root = findRoot(own, origin);
  if (!root)
    return tl::unexpected(root.error());
  if (!own.secret.empty() && !root->host.empty())
    return derive(*root);
  if (choseRoot)
    return tl::unexpected(explainLack(*root));
  if (!name.empty())
    return share("a local socket", makeLocalId, [&](const Sharing &sharing) {
      return shareOnMachine(sharing, name);
    });
  if (origin.store == StoreKind::Torch)
    return share("torchrun's store", makeUniqueId, shareByTorchStore);
  if (origin.store == StoreKind::Pmi) {
    store = checkPmiIsFree();
    if (store)
      return share("PMI", makeUniqueId, shareByPmi);
  }
  return tl::unexpected(explainLack(*root));
}

bool IdFinder::openPmix() {
  if (origin.store != StoreKind::Pmix)
    return false;
  store = connectPmix().map([this](uint32_t ranks) {
    if (origin.ranks == 0)
      origin.ranks = ranks;
  });
  return store.has_value();
}

/// Empty unless all ranks are on this machine and can tell their job from
/// others.
std::string IdFinder::nameOnMachine() const {
  if (!origin.onOneMachine)
    return {};
  if (!origin.jobName.empty())
    return origin.jobName;
  return findPmiServer()
      .map([](pid_t server) { return concat("pmi", server); })
      .value_or("");
}

Result<cccUniqueId> IdFinder::derive(const HostAndPort &root) {
  uint16_t port = root.port != 0 ? root.port : defaultPortOf(origin.jobName);
  way = concat("from CCC_SECRET, to meet at ", root.host, " port ", port);
  return deriveUniqueId(own.secret, origin.jobName, root.host, port);
}

template <typename Share>
Result<cccUniqueId> IdFinder::share(std::string_view through,
                                    Result<cccUniqueId> (*makeId)(),
                                    Share share) {
  way = concat("through ", through);
  sharing.rank = origin.rank;
  sharing.ranks = origin.ranks;
  if (origin.rank == 0) {
    Result<cccUniqueId> made = makeId();
    if (!made)
      return made;
    sharing.value = toHexadecimal(*made);
  }
  Result<std::string> text = share(sharing);
  if (std::optional<cccUniqueId> id = toUniqueId(text ? *text : ""))
    return *id;
  Error cause =
      text ? Error{cccRemoteError, "what came is not an id"} : text.error();
  return makeError(cause.code, "rank ", origin.rank,
                   " cannot share the job's id ", way, ": ", cause.message,
                   ". With CCC_SECRET and CCC_ROOT set, none need be shared");
}

Error IdFinder::explainLack(const HostAndPort &root) const {
  std::string message =
      own.secret.empty() ? "the job has no secret" : "the job has no root";
  if (!store)
    message += concat(" (", store.error().message, ')');
  message += ". Give every rank";
  if (own.secret.empty())
    message += concat(" the same CCC_SECRET, such as by `export "
                      "CCC_SECRET=$(openssl rand -hex 16)` before the launch",
                      root.host.empty() ? ", and" : "");
  if (root.host.empty())
    message += " CCC_ROOT=HOST:PORT, with rank 0's host and a free port there";
  if (own.rank)
    message += "; or start the program with `ccc run`, which sets CCC_ID";
  else if (origin.launcher == "srun" && origin.store == StoreKind::None &&
           own.root.host.empty())
    message += "; or use `srun --mpi=pmix`";
  return {cccInvalidUsage, message};
}

} // namespace

Result<LaunchSettings> findPlace(std::chrono::nanoseconds timeout) {
  Result<LaunchVariables> own = readLaunchVariables();
  if (!own)
    return tl::unexpected(own.error());
  Result<Origin> origin = findOrigin(*own);
  if (!origin)
    return tl::unexpected(origin.error());
  if (own->id)
    return LaunchSettings{origin->rank, origin->ranks, *own->id};

  auto &calls = perProcess<Calls>();
  std::scoped_lock lock(calls.mutex);
  IdFinder finder(*own, *origin,
                  {.key = concat("ccc-id-", calls.count++),
                   .deadline = Clock::now() + timeout});
  return finder.find().map([&](const cccUniqueId &id) {
    log(LogLevel::Info, "rank ", origin->rank, " of ", origin->ranks,
        " according to ", origin->launcher, " has its id ", finder.way);
    return LaunchSettings{origin->rank, origin->ranks, id};
  });
}

} // namespace ccc
