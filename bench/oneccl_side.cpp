// oneCCL, as a side of mpi_latency.c.

#include "sides.h"

#include <mpi.h>
#include <oneapi/ccl.hpp>

#include <optional>

namespace {

std::optional<ccl::communicator> world;

ccl::event issue(Call call, float *in, float *out,
                 const ccl::communicator &comm) {
  constexpr auto kFloat = ccl::datatype::float32;
  constexpr auto kSum = ccl::reduction::sum;
  switch (call.kind) {
  case AllReduce:
    return ccl::allreduce(in, out, call.count, kFloat, kSum, comm);
  case AllGather:
    return ccl::allgather(in, out, call.part, kFloat, comm);
  case ReduceScatter:
    return ccl::reduce_scatter(in, out, call.part, kFloat, kSum, comm);
  case AllToAll:
    return ccl::alltoall(in, out, call.part, kFloat, comm);
  case Broadcast:
    return ccl::broadcast(in, call.count, kFloat, call.root, comm);
  default:
    return ccl::reduce(in, out, call.count, kFloat, kSum, call.root, comm);
  }
}

} // namespace

void replaceSide(Side *, Side *peer) {
  int rank = 0, ranks = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  ccl::init();
  ccl::shared_ptr_class<ccl::kvs> store;
  ccl::kvs::address_type address;
  if (rank == 0) {
    store = ccl::create_main_kvs();
    address = store->get_address();
  }
  PMPI_Bcast(address.data(), address.size(), MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank != 0)
    store = ccl::create_kvs(address);
  world = ccl::create_communicator(ranks, rank, store);
  peer->run = [](Call call, float *in, float *out) {
    issue(call, in, out, *world).wait();
  };
}

void closeSide() { world.reset(); }
