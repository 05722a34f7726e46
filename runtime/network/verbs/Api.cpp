#include "runtime/network/verbs/Api.h"

#include "runtime/base/System.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>

namespace ccc::net::verbs {
namespace {

constexpr const char *kLibrary = "libibverbs.so.1";

struct Loader {
  /// Many names also have a version 1.0, whose structures differ.
  template <typename Pointer>
  bool find(Pointer &function, const char *name, const char *version) const {
    function = reinterpret_cast<Pointer>(dlvsym(library, name, version));
    return function != nullptr;
  }

  template <typename Pointer>
  void need(Pointer &function, const char *name,
            const char *version = "IBVERBS_1.1") {
    if (!find(function, name, version))
      missing = name;
  }

  void *library = nullptr;
  const char *missing = nullptr;
};

void findRequired(Loader &loader, Api &table) {
  loader.need(table.getDeviceList, "ibv_get_device_list");
  loader.need(table.freeDeviceList, "ibv_free_device_list");
  loader.need(table.openDevice, "ibv_open_device");
  loader.need(table.closeDevice, "ibv_close_device");
  loader.need(table.queryDevice, "ibv_query_device");
  loader.need(table.queryPort, "ibv_query_port");
  loader.need(table.queryGid, "ibv_query_gid");
  loader.need(table.queryPkey, "ibv_query_pkey");
  loader.need(table.getAsyncEvent, "ibv_get_async_event");
  loader.need(table.ackAsyncEvent, "ibv_ack_async_event");
  loader.need(table.allocPd, "ibv_alloc_pd");
  loader.need(table.deallocPd, "ibv_dealloc_pd");
  loader.need(table.regMr, "ibv_reg_mr");
  loader.need(table.deregMr, "ibv_dereg_mr");
  loader.need(table.createCompChannel, "ibv_create_comp_channel",
              "IBVERBS_1.0");
  loader.need(table.destroyCompChannel, "ibv_destroy_comp_channel",
              "IBVERBS_1.0");
  loader.need(table.createCq, "ibv_create_cq");
  loader.need(table.destroyCq, "ibv_destroy_cq");
  loader.need(table.getCqEvent, "ibv_get_cq_event");
  loader.need(table.ackCqEvents, "ibv_ack_cq_events");
  loader.need(table.createQp, "ibv_create_qp");
  loader.need(table.modifyQp, "ibv_modify_qp");
  loader.need(table.destroyQp, "ibv_destroy_qp");
  loader.need(table.wcStatusStr, "ibv_wc_status_str");
  loader.need(table.eventTypeStr, "ibv_event_type_str");
}

/// Returns whether the kernel needs no help.
bool prepareForFork(const Loader &loader) {
  decltype(&ibv_is_fork_initialized) status = nullptr;
  if (loader.find(status, "ibv_is_fork_initialized", "IBVERBS_1.13") &&
      status() == IBV_FORK_UNNEEDED)
    return true;
  // It fails if another library has registered memory. Nothing mends that.
  decltype(&ibv_fork_init) initialise = nullptr;
  if (loader.find(initialise, "ibv_fork_init", "IBVERBS_1.1"))
    initialise();
  return false;
}

Result<Api> load() {
  Loader loader{dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL)};
  if (!loader.library)
    return makeError(cccSystemError, dlerror());
  Api table{};
  findRequired(loader, table);
  if (loader.missing)
    return makeError(cccSystemError, kLibrary, " lacks ", loader.missing);
  loader.find(table.regMrIova2, "ibv_reg_mr_iova2", "IBVERBS_1.8");
  loader.find(table.regDmabufMr, "ibv_reg_dmabuf_mr", "IBVERBS_1.12");
  table.forkCopiesPinnedPages = prepareForFork(loader);
  return table;
}

const Result<Api> &loaded() {
  // Never destroyed: other threads may use it while the process exits.
  static const auto *const kLoaded = new Result<Api>(load());
  return *kLoaded;
}

bool mayIgnoreLockLimit() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & (1U << CAP_IPC_LOCK)) != 0;
}

} // namespace

Status loadApi() {
  return loaded().map([](const Api &) {});
}

const Api &api() { return *loaded(); }

uint64_t lockableBytes() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || mayIgnoreLockLimit())
    return RLIM_INFINITY;
  return limit.rlim_cur;
}

std::string describePinningErrno(int number) {
  uint64_t limit = lockableBytes();
  if ((number != ENOMEM && number != EPERM) || limit == RLIM_INFINITY)
    return describeErrno(number);
  return concat(describeErrno(number), " (only ", limit >> 10,
                " KiB may be locked: raise ulimit -l)");
}

} // namespace ccc::net::verbs
