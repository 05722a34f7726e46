// What is inside a cccUniqueId.

#ifndef CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
#define CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H

#include "runtime/base/Error.h"
#include "runtime/socket/Address.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// Who serves as the root, where the nodes of a job meet if there are several.
enum class RootKind : uint8_t {
  /// The first node to need one. All nodes are in one network namespace.
  Local,
  /// The process that made the id.
  Maker,
  FirstRank,
};

/// The name, which every user of the machine can see, says nothing about the
/// secret.
struct JobKey {
  std::string name;
  std::string secret;
  RootKind rootKind = RootKind::Local;
  /// Unless the root is local.
  Contact root;
  /// The maker's `processTag()`. If the root is local: 0, or the
  /// `networkNamespace()` of a maker that failed to open one.
  uint32_t maker = 0;
};

/// A random number that is this process's, and not a forked child's.
uint32_t processTag();

/// If the job turns out to have several nodes, this process is where they meet.
Result<cccUniqueId> makeUniqueId();
/// For ranks that all run on this machine. Making it starts and opens nothing,
/// and its nodes, if there are several, use only loopback.
Result<cccUniqueId> makeLocalId();
/// The same id for all who pass the same arguments. Nodes meet at rank 0, which
/// must run on `host` and be able to listen on `port`. It is slow on purpose,
/// since `secret` may be a weak password.
Result<cccUniqueId> deriveUniqueId(std::string_view secret,
                                   std::string_view jobName,
                                   std::string_view host, uint16_t port);
/// An id for some ranks of the job `parent`, but without its secret, so that it
/// may cross the network. If it needs a root, that is this process.
Result<cccUniqueId> makeInvitation(const cccUniqueId &parent, bool spansNodes,
                                   std::string_view interfaces);
/// The id itself. Its secret follows from the parent's.
cccUniqueId acceptInvitation(const cccUniqueId &parent,
                             const cccUniqueId &invitation);
/// Closes the root, if this process has it, once it is not in use.
void withdrawInvitation(const cccUniqueId &invitation);

Result<JobKey> decodeUniqueId(const cccUniqueId &id);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
