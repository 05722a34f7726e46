// Measures one of the GPU back end's speed targets, and prints its rows of the
// table of scripts/gpu-check. A missed target is a result, not a failure.

#include "tools/ccc/bench/GpuSide.h"
#include "tools/gpu-targets/Nccl.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace ccc::bench {
namespace {

constexpr uint64_t kShortBytes = 1 << 10;
constexpr std::array<uint32_t, 3> kRankCounts = {2, 4, 8};

/// Any driver compiles this for any GPU that ccc runs on.
constexpr const char *kEmptyKernel = R"(.version 7.0
.target sm_80
.address_size 64
.visible .entry empty(.param .u64 unused) { ret; }
)";

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::string format(const char *pattern, double value) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), pattern, value);
  return text.data();
}

std::string microseconds(double seconds) {
  return format("%.2f us", seconds * 1e6);
}

std::string sizeName(uint64_t bytes) {
  return bytes >> 20 ? concat(bytes >> 20, " MiB")
                     : concat(bytes >> 10, " KiB");
}

void printRow(const std::string &what, const std::string &result,
              const std::string &verdict) {
  std::printf("%-44s %-14s %s\n", what.c_str(), result.c_str(),
              verdict.c_str());
  std::fflush(stdout);
}

class Targets {
public:
  Targets(std::string kind, std::vector<std::shared_ptr<Device>> gpus)
      : kind(std::move(kind)), gpus(std::move(gpus)),
        emulated(isEmulated(this->kind)) {}

  Status name() const;
  Status latency() const;
  Status bandwidth() const;
  Status rival() const;

private:
  Device &gpu() const { return *gpus.front(); }
  uint64_t longBytes() const { return emulated ? 64 << 10 : 256 << 20; }
  /// Enough for a run of some milliseconds.
  uint32_t callsOf(uint64_t bytes) const {
    return emulated ? 2 : bytes > kShortBytes ? 10 : 1000;
  }
  int runs() const { return emulated ? 1 : 5; }
  std::string verdict(bool isMet) const {
    return emulated ? "emulated" : isMet ? "met" : "MISSED";
  }

  // These give the median of the seconds that one takes under graph replay.

  using Work = std::function<Status(const Target &)>;
  Result<double> timeAlone(uint64_t bytes, const Work &work) const;
  Result<double> timeCopy(uint64_t bytes) const;
  Result<double> timeEmptyKernel() const;
  Result<double> timeAllReduce(Arguments arguments, uint64_t bytes,
                               const SubjectMaker &make = makeCccSubject) const;

  std::string kind;
  std::vector<std::shared_ptr<Device>> gpus;
  bool emulated;
};

Result<double> Targets::timeAlone(uint64_t bytes, const Work &work) const {
  auto side = GpuSide::make(gpus.front(), bytes, /*replays=*/true);
  if (!side)
    return tl::unexpected(side.error());
  Target target = side->target(/*inPlace=*/false);
  // Zeros can move faster than real data.
  std::vector<std::byte> noise(bytes);
  Pattern::noise(ElementType::U8, 0).write(noise, 0);
  if (Status filled =
          gpu().upload(reinterpret_cast<Address>(target.input), noise);
      !filled)
    return tl::unexpected(filled.error());
  std::vector<double> times;
  for (int run = 0; run < runs(); ++run) {
    Result<double> seconds = side->time(
        callsOf(bytes), [&] { return work(target); }, [] { return Status(); });
    if (!seconds)
      return seconds;
    times.push_back(*seconds / callsOf(bytes));
  }
  return median(times);
}

Result<double> Targets::timeCopy(uint64_t bytes) const {
  return timeAlone(bytes, [&](const Target &target) {
    return gpu().copy(reinterpret_cast<Address>(target.output),
                      reinterpret_cast<Address>(target.input), bytes,
                      target.stream);
  });
}

Result<double> Targets::timeEmptyKernel() const {
  std::array objects = {CodeObject{"compute_80", kEmptyKernel}};
  std::array symbols = {std::string("empty")};
  return gpu().load(objects, symbols).and_then([&](const Module &module) {
    return timeAlone(1, [&](const Target &target) {
      constexpr std::array<std::byte, sizeof(uint64_t)> kUnused{};
      return gpu().launch(module.kernels.front().function, 1, 1, kUnused,
                          target.stream);
    });
  });
}

Result<double> Targets::timeAllReduce(Arguments arguments, uint64_t bytes,
                                      const SubjectMaker &make) const {
  arguments.collective = "allreduce";
  arguments.minBytes = arguments.maxBytes = concat(bytes);
  arguments.iterations = callsOf(bytes);
  arguments.warmup = 0;
  arguments.graph = arguments.silent = true;
  auto options = checkArguments(arguments);
  if (!options)
    return makeError(cccInvalidArgument, options.error());
  // A long run checks gigabytes, and varies less.
  options->cases.resize(bytes > kShortBytes ? 1 : runs(), options->cases[0]);
  auto outcomes = runOnGpus(*options, make);
  if (!outcomes)
    return makeError(cccInternalError, outcomes.error().message);
  std::vector<double> times;
  for (const Outcome &outcome : *outcomes)
    times.push_back(outcome.outOfPlace.seconds);
  return median(times);
}

Status Targets::name() const {
  std::printf("%s, %s; %s\n", gpu().info().name.c_str(),
              gpu().info().target.c_str(), counted(gpus.size(), "GPU").c_str());
  return {};
}

Status Targets::latency() const {
  // Only CUDA compiles text. HIP makes a short copy with a kernel of its own.
  bool isEmpty = kind == "cuda";
  Result<double> floor = isEmpty ? timeEmptyKernel() : timeCopy(8);
  if (!floor)
    return tl::unexpected(floor.error());
  printRow(isEmpty ? "empty kernel" : "8-byte copy, for an empty kernel",
           microseconds(*floor), "");
  for (uint32_t ranks : kRankCounts) {
    Result<double> seconds =
        timeAllReduce({.ranks = ranks, .device = kind + ":0"}, kShortBytes);
    if (!seconds)
      return tl::unexpected(seconds.error());
    printRow(concat("1 KiB allreduce, ", ranks, " ranks"),
             microseconds(*seconds),
             concat(format("%.2fx; at most 2x: ", *seconds / *floor),
                    verdict(*seconds <= 2 * *floor)));
  }
  return {};
}

Status Targets::bandwidth() const {
  auto bytes = static_cast<double>(longBytes());
  Result<double> copy = timeCopy(longBytes());
  if (!copy)
    return tl::unexpected(copy.error());
  double ceiling = 2 * bytes / *copy;
  printRow(sizeName(longBytes()) + " copy, reads plus writes",
           format("%.1f GB/s", ceiling * 1e-9), "");
  setenv("CCC_SCHEDULE", "two_shot", /*overwrite=*/1);
  for (uint32_t ranks : kRankCounts) {
    Result<double> seconds =
        timeAllReduce({.ranks = ranks, .device = kind + ":0"}, longBytes());
    if (!seconds)
      return tl::unexpected(seconds.error());
    // In chunks of 1/n, a rank reads and writes n - 1 in the first step and in
    // the last, and n in the one between.
    double rate = (6 * ranks - 4) * bytes / *seconds;
    printRow(
        concat(sizeName(longBytes()), " two_shot allreduce, ", ranks, " ranks"),
        format("%.1f GB/s", rate * 1e-9),
        concat(format("%.0f%%; at least 80%%: ", 100 * rate / ceiling),
               verdict(rate >= 0.8 * ceiling)));
  }
  return {};
}

Status Targets::rival() const {
  const char *file = std::getenv("CCC_NCCL");
  auto skip = [](const std::string &why) {
    printRow("NCCL", "not run", why);
    return Status();
  };
  if (!file && emulated)
    return skip("it needs a real GPU");
  if (!file)
    file = kind == "hip" ? "librccl.so.1" : "libnccl.so.2";
  Result<Nccl> nccl = Nccl::load(file);
  if (!nccl)
    return skip(nccl.error().message);
  Arguments where{.ranks = 2, .device = kind + ":0"};
  if (!nccl->sharesAGpu)
    where = {.ranks = sizeOf(gpus), .device = kind};
  if (where.ranks < 2)
    return skip(
        concat("two ranks on one GPU need 2.30, and this is ", nccl->version));
  for (uint64_t bytes : {kShortBytes, longBytes()}) {
    Result<double> ours = timeAllReduce(where, bytes);
    Result<double> theirs =
        ours ? timeAllReduce(where, bytes, nccl->makeSubject) : ours;
    if (!theirs)
      return tl::unexpected(theirs.error());
    printRow(concat("NCCL ", nccl->version, ": ", sizeName(bytes), ", ",
                    where.ranks, " ranks on ",
                    counted(nccl->sharesAGpu ? 1 : where.ranks, "GPU")),
             microseconds(*theirs),
             concat("ccc ", microseconds(*ours),
                    "; ahead: ", verdict(*ours < *theirs)));
  }
  return {};
}

int run(const std::string &kind, std::string_view part) {
  using Part = std::pair<std::string_view, Status (Targets::*)() const>;
  constexpr std::array<Part, 4> kParts = {{{"name", &Targets::name},
                                           {"latency", &Targets::latency},
                                           {"bandwidth", &Targets::bandwidth},
                                           {"nccl", &Targets::rival}}};
  auto chosen = std::ranges::find(kParts, part, &Part::first);
  if (chosen == kParts.end() || kind.find(':') != std::string::npos) {
    std::fputs("usage: gpu-targets cuda|hip|emulator|emulator-hip "
               "name|latency|bandwidth|nccl\n",
               stderr);
    return kExitUsage;
  }
  Status status = openGpus(kind, kRankCounts.back()).and_then([&](auto gpus) {
    return (Targets(kind, std::move(gpus)).*chosen->second)();
  });
  if (status)
    return kExitSuccess;
  std::fprintf(stderr, "gpu-targets: %s\n", status.error().message.c_str());
  return kExitFailure;
}

} // namespace
} // namespace ccc::bench

int main(int argc, char **argv) {
  return ccc::bench::run(argc == 3 ? argv[1] : "", argc == 3 ? argv[2] : "");
}
