// libibverbs, loaded on first use and never unloaded, and owners for its
// objects. Posting and polling are inline functions that need no symbol.

#ifndef CCC_RUNTIME_NETWORK_VERBS_API_H
#define CCC_RUNTIME_NETWORK_VERBS_API_H

#include "runtime/base/Error.h"

#include <infiniband/verbs.h>
#include <unistd.h>

#include <memory>

namespace ccc::net::verbs {

struct Api {
  decltype(&ibv_get_device_list) getDeviceList;
  decltype(&ibv_free_device_list) freeDeviceList;
  decltype(&ibv_open_device) openDevice;
  decltype(&ibv_close_device) closeDevice;
  decltype(&ibv_query_device) queryDevice;
  /// Fills what the first version of the structure had, up to `flags`.
  int (*queryPort)(ibv_context *, uint8_t, ibv_port_attr *);
  decltype(&ibv_query_gid) queryGid;
  decltype(&ibv_query_pkey) queryPkey;
  decltype(&ibv_get_async_event) getAsyncEvent;
  decltype(&ibv_ack_async_event) ackAsyncEvent;
  decltype(&ibv_alloc_pd) allocPd;
  decltype(&ibv_dealloc_pd) deallocPd;
  decltype(&ibv_reg_mr) regMr;
  decltype(&ibv_dereg_mr) deregMr;
  decltype(&ibv_create_comp_channel) createCompChannel;
  decltype(&ibv_destroy_comp_channel) destroyCompChannel;
  decltype(&ibv_create_cq) createCq;
  decltype(&ibv_destroy_cq) destroyCq;
  decltype(&ibv_get_cq_event) getCqEvent;
  decltype(&ibv_ack_cq_events) ackCqEvents;
  decltype(&ibv_create_qp) createQp;
  decltype(&ibv_modify_qp) modifyQp;
  decltype(&ibv_destroy_qp) destroyQp;
  decltype(&ibv_wc_status_str) wcStatusStr;
  decltype(&ibv_event_type_str) eventTypeStr;
  // Older libraries lack these two.
  decltype(&ibv_reg_mr_iova2) regMrIova2;
  decltype(&ibv_reg_dmabuf_mr) regDmabufMr;

  /// Whether a forked child gets copies of pinned pages. If not, it gets holes.
  bool forkCopiesPinnedPages;
};

Status loadApi();
/// Only once `loadApi` has succeeded.
const Api &api();

/// A forked child shares the parent's objects, so it must leave them alone.
class Destroy {
public:
  void operator()(ibv_context *object) const { run(api().closeDevice, object); }
  void operator()(ibv_pd *object) const { run(api().deallocPd, object); }
  void operator()(ibv_mr *object) const { run(api().deregMr, object); }
  void operator()(ibv_cq *object) const { run(api().destroyCq, object); }
  void operator()(ibv_qp *object) const { run(api().destroyQp, object); }
  void operator()(ibv_comp_channel *object) const {
    run(api().destroyCompChannel, object);
  }

private:
  template <typename T>
  void run(int (*destroy)(T *), T *object) const {
    if (getpid() == owner)
      destroy(object);
  }

  pid_t owner = getpid();
};

template <typename T>
using Owned = std::unique_ptr<T, Destroy>;

/// The start of a change to a queue pair. The MTU counts only if the mask says.
inline ibv_qp_attr toState(ibv_qp_state state) {
  return {.qp_state = state, .path_mtu = IBV_MTU_256};
}

/// The most bytes that this process may pin.
uint64_t lockableBytes();
/// The text for an errno from a call that pins memory, with the likely cure.
std::string describePinningErrno(int number);

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_API_H
