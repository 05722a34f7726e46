// Times Gloo's allreduce of float32 between two pinned processes over loopback
// TCP, as method.h describes, and checks the result at every size.
//
// Prints "variant bytes microseconds". A "_busy" variant polls its socket on
// the calling thread. Its sends block, so two large ones deadlock: it then
// prints "variant bytes stalled" and leaves out the remaining sizes.
//
// With LATENCY_PAIRED set, batches of ccc's allreduce take turns with Gloo's,
// and a line has ccc's time and then Gloo's.

#include "method.h"

#include <ccc.h>
#include <gloo/allreduce.h>
#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/common/error.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace {

/// The last two are the interface that PyTorch uses, which cannot poll.
constexpr std::array kNames = {"ring_busy",    "chunked_busy", "halving_busy",
                               "ring",         "chunked",      "halving",
                               "unbound_ring", "unbound_bcube"};

using Context = std::shared_ptr<gloo::Context>;
using Call = std::function<void()>;

template <typename Algorithm>
Call bound(const Context &context, float *data, int count) {
  auto algorithm =
      std::make_shared<Algorithm>(context, std::vector{data}, count);
  return [algorithm] { algorithm->run(); };
}

/// In place, which is all that the first three can do.
Call prepare(std::string_view name, const Context &context, float *data,
             int count) {
  if (name.starts_with("ring"))
    return bound<gloo::AllreduceRing<float>>(context, data, count);
  if (name.starts_with("chunked"))
    return bound<gloo::AllreduceRingChunked<float>>(context, data, count);
  if (name.starts_with("halving"))
    return bound<gloo::AllreduceHalvingDoubling<float>>(context, data, count);
  using Options = gloo::AllreduceOptions;
  auto options = std::make_shared<Options>(context);
  options->setAlgorithm(name.ends_with("ring") ? Options::Algorithm::RING
                                               : Options::Algorithm::BCUBE);
  options->setOutput(data, count);
  options->setReduceFunction(
      [](void *sum, const void *left, const void *right, size_t elements) {
        gloo::sum<float>(sum, left, right, elements);
      });
  return [options] { gloo::allreduce(*options); };
}

void check(cccResult_t result) {
  if (result != cccSuccess)
    throw std::runtime_error(cccGetLastError(nullptr));
}

/// One library's batches at one size. The first warms up.
struct Series {
  Call call;
  int calls = 20;
  std::vector<double> batches;
};

struct Rank {
  void run(const Request &request, const std::string &folder) const;
  Context connect(const std::string &folder) const;
  cccComm_t join() const;
  void addBatch(Series &series, std::vector<float> &data) const;
  std::string measure(const Context &context, cccComm_t paired,
                      size_t bytes) const;
  /// The larger of the two ranks' values. It is a barrier too.
  double larger(double own) const;

  int rank;
  /// A socket to the other rank.
  int peer;
  std::string_view name;
};

double Rank::larger(double own) const {
  double other = 0;
  if (send(peer, &own, sizeof own, MSG_NOSIGNAL) < 0 ||
      recv(peer, &other, sizeof other, MSG_WAITALL) <= 0)
    throw gloo::IoException("the other rank has gone");
  return std::max(own, other);
}

void Rank::addBatch(Series &series, std::vector<float> &data) const {
  int most = callsInBatch(data.size() * sizeof(float));
  int calls = std::min(series.calls, most);
  double spent = larger(0);
  for (int number = 0; number < calls; ++number) {
    for (size_t i = 0; i < data.size(); ++i)
      data[i] = inputValue(rank, i, number);
    double start = now();
    series.call();
    spent += now() - start;
  }
  series.batches.push_back(larger(spent) / calls);
  for (size_t i = 0; i < data.size(); ++i)
    if (data[i] != inputValue(0, i, calls - 1) + inputValue(1, i, calls - 1))
      throw std::runtime_error("wrong result");
  // Some variants wait a scheduler's tick in every call.
  constexpr double kLongestBatch = 30e3;
  series.calls =
      std::max(static_cast<int>(kLongestBatch / series.batches.back()), 2);
}

std::string Rank::measure(const Context &context, cccComm_t paired,
                          size_t bytes) const {
  std::vector<float> data(bytes / sizeof(float));
  std::vector<Series> all;
  if (paired)
    all.push_back({[&] {
      check(cccAllReduce(data.data(), data.data(), data.size(), cccFloat32,
                         cccSum, paired, nullptr));
    }});
  all.push_back(
      {prepare(name, context, data.data(), static_cast<int>(data.size()))});
  for (int batch = 0; batch <= kBatches; ++batch)
    for (Series &series : all)
      addBatch(series, data);
  std::string times;
  for (Series &series : all)
    times += ' ' + std::to_string(median(&series.batches[1]));
  return times;
}

cccComm_t Rank::join() const {
  setenv("CCC_TRANSPORTS", "tcp", /*overwrite=*/1);
  setenv("CCC_SOCKET_IFNAME", "lo", /*overwrite=*/1);
  cccUniqueId id;
  if (rank == 0)
    check(cccGetUniqueId(&id));
  if ((rank == 0 ? send(peer, &id, sizeof id, MSG_NOSIGNAL)
                 : recv(peer, &id, sizeof id, MSG_WAITALL)) <= 0)
    throw gloo::IoException("the other rank has gone");
  cccComm_t comm = nullptr;
  check(cccCommInitRank(&comm, 2, id, rank));
  cccNodeInfo_t info{.size = sizeof info};
  check(cccCommGetNodeInfo(comm, &info));
  if (std::string_view(info.transport) != "tcp")
    throw std::runtime_error("ccc does not run over TCP");
  return comm;
}

Context Rank::connect(const std::string &folder) const {
  auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
  gloo::rendezvous::FileStore store(folder);
  auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
  context->setTimeout(std::chrono::seconds(name.ends_with("_busy") ? 2 : 30));
  larger(0);
  context->connectFullMesh(store, device);
  if (name.ends_with("_busy"))
    context->getPair(1 - rank)->setSync(/*enable=*/true, /*busyPoll=*/true);
  return context;
}

void Rank::run(const Request &request, const std::string &folder) const {
  Context context = connect(folder);
  cccComm_t paired = getenv("LATENCY_PAIRED") ? join() : nullptr;
  for (int index = 0; index < request.sizeCount; ++index) {
    size_t bytes = request.sizes[index];
    std::string time = " stalled";
    try {
      time = measure(context, paired, bytes);
    } catch (const gloo::IoException &) {
      if (!name.ends_with("_busy"))
        throw;
      index = request.sizeCount;
    }
    if (rank == 0)
      printf("%s %zu%s\n", std::string(name).c_str(), bytes, time.c_str());
  }
  fflush(stdout);
  if (paired)
    check(cccCommDestroy(paired));
}

/// To the `rank`-th of the allowed cores, with any threads that it starts.
void pin(int rank) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &cores) && seen++ != rank)
      CPU_CLR(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0)
    throw std::runtime_error("two cores are needed");
}

[[noreturn]] void becomeRank(const Rank &rank, const Request &request,
                             const std::string &folder) {
  try {
    pin(rank.rank);
    rank.run(request, folder);
  } catch (const std::exception &error) {
    fprintf(stderr, "%s: %s\n", std::string(rank.name).c_str(), error.what());
    _exit(1);
  }
  _exit(0);
}

bool runVariant(std::string_view name, const Request &request) {
  std::string folder = std::filesystem::temp_directory_path() / "gloo-XXXXXX";
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 ||
      !mkdtemp(folder.data())) {
    perror("cannot set the ranks up");
    return false;
  }
  for (int rank : {0, 1}) {
    if (fork() == 0) {
      if (rank == 0)
        close(ends[1]);
      becomeRank({rank, ends[rank], name}, request, folder);
    }
    close(ends[rank]);
  }
  int succeeded = 0;
  for (int status = 0; wait(&status) > 0;)
    succeeded += status == 0;
  std::filesystem::remove_all(folder);
  return succeeded == 2;
}

} // namespace

int main(int argc, char **argv) {
  Request request;
  if (!parseRequest(argc, argv, kNames.data(), kNames.size(), &request))
    return 2;
  signal(SIGPIPE, SIG_IGN);
  for (size_t index = 0; index < kNames.size(); ++index)
    if (request.chosen >> index & 1 && !runVariant(kNames[index], request))
      return 1;
}
