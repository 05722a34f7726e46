// PMIx, which Open MPI's mpirun and `srun --mpi=pmix` serve.
//
// libpmix counts its users, so an MPI library in the process may start and end
// at any time, as long as this holds its own count until the process exits.

#include "runtime/launch/Stores.h"

#ifdef CCC_HAS_PMIX

#include "format/Limits.h"
#include "runtime/base/Settings.h"

#include <dlfcn.h>
#include <pmix.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <memory>

namespace ccc {
namespace {

constexpr const char *kLibrary = "libpmix.so.2";

/// It is never unloaded: it has a thread.
Result<void *> loadLibrary() {
  // Two copies in one process would be two clients with one name.
  if (void *loaded = dlopen(kLibrary, RTLD_NOW | RTLD_NOLOAD))
    return loaded;
  // Global, since its plugins may expect that. Open MPI 5 says where its own
  // is.
  constexpr int kMode = RTLD_NOW | RTLD_GLOBAL;
  if (std::string_view folder = readVariable("OMPI_LIBDIR_LOC");
      !folder.empty())
    if (void *own = dlopen(concat(folder, '/', kLibrary).c_str(), kMode))
      return own;
  if (void *found = dlopen(kLibrary, kMode))
    return found;
  return makeError(cccSystemError, "cannot load PMIx: ", dlerror());
}

class Client {
public:
  /// Connected by the first call.
  static Result<Client> &instance();

  Result<std::string> share(const Sharing &sharing);

  uint32_t ranks = 0;

private:
  using Value = std::unique_ptr<pmix_value_t, decltype(&std::free)>;

  Status bind(void *library);
  Status connect();
  Status check(pmix_status_t status, std::string_view function) const;
  Status publish(const Sharing &sharing);
  Status meetAll(Clock::time_point deadline);
  Result<Value> fetch(pmix_rank_t owner, const char *key,
                      pmix_data_type_t type);

  decltype(&PMIx_Init) init = nullptr;
  decltype(&PMIx_Finalize) finalize = nullptr;
  decltype(&PMIx_Put) put = nullptr;
  decltype(&PMIx_Commit) commit = nullptr;
  decltype(&PMIx_Fence_nb) fence = nullptr;
  decltype(&PMIx_Get) get = nullptr;
  decltype(&PMIx_Error_string) describe = nullptr;
  pmix_proc_t self{};
  pid_t process = getpid();
  // The library may read these until a fence ends, which may be never.
  pmix_proc_t everyone{};
  pmix_info_t collect{.key = PMIX_COLLECT_DATA,
                      .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
};

Result<Client> &Client::instance() {
  // Never destroyed, since an exit handler uses it.
  static Result<Client> *client = [] {
    auto *made = new Result<Client>;
    Status status =
        loadLibrary()
            .and_then([made](void *library) { return (*made)->bind(library); })
            .and_then([made] { return (*made)->connect(); });
    if (!status)
      *made = tl::unexpected(status.error());
    return made;
  }();
  return *client;
}

Status Client::bind(void *library) {
  Status status;
  auto find = [&]<typename Pointer>(Pointer &function, const char *name) {
    function = reinterpret_cast<Pointer>(dlsym(library, name));
    if (!function)
      status = makeError(cccSystemError, kLibrary, " lacks ", name);
  };
  find(init, "PMIx_Init");
  find(finalize, "PMIx_Finalize");
  find(put, "PMIx_Put");
  find(commit, "PMIx_Commit");
  find(fence, "PMIx_Fence_nb");
  find(get, "PMIx_Get");
  find(describe, "PMIx_Error_string");
  return status;
}

Status Client::connect() {
  {
    // For the thread that it starts.
    SignalBlock blocked;
    if (Status status = check(init(&self, nullptr, 0), "PMIx_Init"); !status)
      return status;
  }
  // mpirun takes an exit without this for a failure.
  std::atexit([] {
    if (Result<Client> &client = instance();
        client && client->process == getpid())
      client->finalize(nullptr, 0);
  });
  everyone = self;
  everyone.rank = PMIX_RANK_WILDCARD;
  return fetch(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)
      .and_then([this](const Value &size) -> Status {
        ranks = size->data.uint32;
        if (ranks > limits::kRanks || self.rank >= ranks)
          return makeError(cccInvalidUsage, "PMIx makes this rank ", self.rank,
                           " of ", ranks, ", and a job may have up to ",
                           limits::kRanks);
        return {};
      });
}

Status Client::check(pmix_status_t status, std::string_view function) const {
  if (status == PMIX_SUCCESS)
    return {};
  return makeError(cccSystemError, function, " failed: ", describe(status));
}

Result<Client::Value> Client::fetch(pmix_rank_t owner, const char *key,
                                    pmix_data_type_t type) {
  pmix_proc_t from = self;
  from.rank = owner;
  pmix_value_t *found = nullptr;
  pmix_status_t status = get(&from, key, nullptr, 0, &found);
  Value value(found, std::free);
  if (status == PMIX_SUCCESS && (!value || value->type != type))
    status = PMIX_ERR_TYPE_MISMATCH;
  return check(status, "PMIx_Get").map([&] { return std::move(value); });
}

Status Client::publish(const Sharing &sharing) {
  std::string text = sharing.value;
  pmix_value_t value{.type = PMIX_STRING, .data = {.string = text.data()}};
  return check(put(PMIX_GLOBAL, sharing.key.c_str(), &value), "PMIx_Put");
}

/// Not every launcher honours a timeout, so the waiting is done here.
Status Client::meetAll(Clock::time_point deadline) {
  using Promise = std::promise<pmix_status_t>;
  auto end = [](pmix_status_t status, void *context) {
    std::unique_ptr<Promise>(static_cast<Promise *>(context))
        ->set_value(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status);
  };
  while (Clock::now() < deadline) {
    auto *promise = new Promise;
    std::future<pmix_status_t> ended = promise->get_future();
    if (pmix_status_t status = fence(&everyone, 1, &collect, 1, end, promise))
      end(status, promise);
    if (ended.wait_until(deadline) != std::future_status::ready)
      break;
    // A fence goes on without a rank that hangs up meanwhile, as one does in
    // MPI_Finalize. If that rank comes back, it is in the next.
    if (pmix_status_t status = ended.get(); status != PMIX_ERR_PARTIAL_SUCCESS)
      return check(status, "PMIx_Fence");
  }
  return makeError(cccTimeout, "not all ranks came within CCC_TIMEOUT");
}

Result<std::string> Client::share(const Sharing &sharing) {
  if (process != getpid())
    return makeError(cccInvalidUsage, "this is a forked child of the rank");
  return (sharing.rank == 0 ? publish(sharing) : Status())
      .and_then([&] { return check(commit(), "PMIx_Commit"); })
      .and_then([&] { return meetAll(sharing.deadline); })
      .and_then([&] { return fetch(0, sharing.key.c_str(), PMIX_STRING); })
      .map([](const Value &value) {
        std::unique_ptr<char, decltype(&std::free)> text(value->data.string,
                                                         std::free);
        return std::string(text ? text.get() : "");
      });
}

} // namespace

Result<uint32_t> connectPmix() {
  return Client::instance().map(
      [](const Client &client) { return client.ranks; });
}

Result<std::string> shareByPmix(const Sharing &sharing) {
  return Client::instance()->share(sharing);
}

} // namespace ccc

#else

namespace ccc {

Result<uint32_t> connectPmix() {
  return makeError(cccSystemError, "ccc was built without PMIx's header");
}

Result<std::string> shareByPmix(const Sharing &) {
  return tl::unexpected(connectPmix().error());
}

} // namespace ccc

#endif
