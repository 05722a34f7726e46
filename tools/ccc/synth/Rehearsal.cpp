#include "tools/ccc/synth/Rehearsal.h"

#include "runtime/base/FileDescriptor.h"
#include "runtime/simulator/Simulator.h"
#include "tools/ccc/Compiler.h"
#include "tools/ccc/Self.h"
#include "tools/ccc/draw/Exhibit.h"
#include "tools/ccc/model/Scenario.h"
#include "tools/ccc/synth/Apart.h"

#include <sys/mman.h>

#include <cmath>

namespace ccc::synth {
namespace {

Result<std::string> askCompiler(const std::string &command,
                                const std::string &source,
                                const topo::ClusterMap &map) {
  // The compiler inherits the descriptor.
  FileDescriptor file(memfd_create("schedule", 0));
  if (!file ||
      write(file.get(), source.data(), source.size()) != std::ssize(source))
    return makeSystemError("cannot hand the schedule to the compiler");
  return outputOf(findProgram(kCompilerProgram).value_or(""),
                  {std::string(kCompilerProgram), command,
                   concat("/proc/self/fd/", file.get()), "--ranks",
                   concat(map.ranks()), "--nodes", concat(map.nodes())});
}

Result<double> playSource(const std::string &source,
                          const ModelArguments &described) {
  // A scenario adopts only one schedule.
  auto made = Scenario::make(described);
  if (!made)
    return tl::unexpected(made.error());
  Scenario &scenario = **made;
  Result<std::string> bytes = askCompiler("exhibit", source, scenario.map());
  if (!bytes)
    return tl::unexpected(bytes.error());
  auto exhibit = draw::decodeExhibit(*bytes);
  if (!exhibit || exhibit->failingShape)
    return makeError(cccInternalError,
                     exhibit ? "the prover refutes it" : exhibit.error());
  model::Question question = scenario.questions().front();
  return scenario.adopt(exhibit->schedule, question)
      .and_then([&](const model::Choice &choice) {
        return simulator::simulate(scenario.selector(), question, choice);
      })
      .map([&](const simulator::Simulation &simulation) {
        return double(scenario.bytesOf(question)) / simulation.seconds;
      });
}

} // namespace

bool hasCompiler() { return findProgram(kCompilerProgram).has_value(); }

Status proveSource(const std::string &source, const topo::ClusterMap &map) {
  return askCompiler("check", source, map).map([](const std::string &) {});
}

Result<double> simulatedRate(const std::string &source,
                             const ModelArguments &described,
                             Progress &progress) {
  constexpr std::string_view kRate = "rate ";
  auto reply = runApart(
      "the simulator",
      [&] {
        Result<double> rate = playSource(source, described);
        return rate ? concat(kRate, std::to_string(*rate))
                    : rate.error().message;
      },
      INFINITY, progress);
  if (!reply)
    return tl::unexpected(reply.error());
  std::string text = reply->value_or("out of time");
  if (!text.starts_with(kRate))
    return makeError(cccInvalidUsage, text);
  return std::stod(text.substr(kRate.size()));
}

} // namespace ccc::synth
