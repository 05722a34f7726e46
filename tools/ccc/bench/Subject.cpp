#include "tools/ccc/bench/Subject.h"

#include "format/Text.h"
#include "tools/ccc/LocalNodes.h"

namespace ccc::bench {
namespace {

class CccSubject final : public Subject {
public:
  cccResult_t makeId(cccUniqueId &id) override { return cccGetUniqueId(&id); }

  cccResult_t join(const Options &options, const cccUniqueId &id, int rank,
                   const std::string &device) override {
    std::string bundles;
    for (const std::string &path : options.given.bundles)
      bundles += concat(path, ':');
    cccConfig_t config = CCC_CONFIG_INITIALIZER;
    config.bundles = bundles.empty() ? nullptr : bundles.c_str();
    config.device = device.c_str();
    std::string node;
    if (options.given.nodes > 0)
      node = nameLocalNode(rank, options.given.ranks, options.given.nodes);
    config.node = node.c_str();
    cccComm_t made = nullptr;
    cccResult_t result =
        cccCommInitRankConfig(&made, options.given.ranks, id, rank, &config);
    comm.reset(made);
    return result;
  }

  cccResult_t locate(Spread &spread) override {
    cccNodeInfo_t info{sizeof info};
    cccResult_t result = cccCommGetNodeInfo(comm.get(), &info);
    if (result == cccSuccess)
      spread = {info.nodes, info.transport};
    return result;
  }

  cccResult_t lend(void *buffer, size_t bytes) override {
    void *handle = nullptr;
    return cccCommRegister(comm.get(), buffer, bytes, &handle);
  }

  cccResult_t call(const Workload &workload, const Target &target) override {
    return workload.call(comm.get(), target);
  }

  cccResult_t describe(Measurement &measured) override {
    cccCallInfo_t info{sizeof info};
    cccResult_t result = cccCommGetLastCall(comm.get(), &info);
    measured.schedule = info.schedule ? info.schedule : "";
    measured.protocol = info.protocol ? info.protocol : "";
    measured.kernel = info.kernel ? info.kernel : "";
    measured.slices = info.slices;
    measured.channels = info.channels;
    return result;
  }

  cccResult_t laterError() override {
    cccResult_t error = cccSuccess;
    cccResult_t result = cccCommGetAsyncError(comm.get(), &error);
    return result == cccSuccess ? error : result;
  }

  std::string explain(cccResult_t) override {
    return cccGetLastError(comm.get());
  }

  void abort() override {
    if (comm)
      cccCommAbort(comm.release());
  }

private:
  std::unique_ptr<cccComm, decltype(&cccCommDestroy)> comm{nullptr,
                                                           cccCommDestroy};
};

} // namespace

std::unique_ptr<Subject> makeCccSubject() {
  return std::make_unique<CccSubject>();
}

} // namespace ccc::bench
