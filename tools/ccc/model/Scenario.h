// A job that is only described, for the commands that ask the cost model.

#ifndef CCC_TOOLS_CCC_MODEL_SCENARIO_H
#define CCC_TOOLS_CCC_MODEL_SCENARIO_H

#include "runtime/model/Selector.h"
#include "tools/ccc/bench/Options.h"
#include "tools/ccc/model/Commands.h"

namespace ccc {

class Scenario {
public:
  /// It reads the settings, as a job would.
  static Result<std::unique_ptr<Scenario>> make(const ModelArguments &given);

  model::Selector &selector() { return *ownSelector; }
  const topo::ClusterMap &map() const { return *routes; }
  /// Changing them does not revise the choices that have been made.
  model::Costs &costs() { return *ownCosts; }
  /// Whether the ranks run on this machine's processors.
  bool isLocal() const { return local; }
  /// "8 GPUs on 1 node like dgx-1".
  const std::string &description() const { return text; }

  Collective collective() const { return *options.collective; }
  /// One for each size, which is rounded down to whole elements.
  std::vector<model::Question> questions() const;
  /// The tuning that the model gives a schedule which need be in no bundle. It
  /// must outlive the scenario, which takes only one.
  Result<model::Choice> adopt(const Schedule &schedule,
                              const model::Question &question);
  /// Of the larger buffer.
  uint64_t bytesOf(const model::Question &question) const;
  /// As nccl-tests defines it, in GB/s.
  double busBandwidth(const model::Question &question, double seconds) const;

private:
  Status describeJob(const ModelArguments &given);
  Status prepareSelector();

  Settings settings;
  bench::Options options;
  std::vector<uint64_t> sizes;
  bool local = false;
  std::string text;
  std::optional<TransportKind> transport;
  topo::Cluster cluster;
  std::optional<topo::ClusterMap> routes;
  std::optional<Catalog> catalog;
  std::optional<Candidate> adopted;
  model::Costs *ownCosts = nullptr;
  std::optional<model::Selector> ownSelector;
};

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_SCENARIO_H
