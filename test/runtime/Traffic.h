// Sends, receives and collectives whose results are checked later, as those of
// a group must be.

#ifndef CCC_TEST_RUNTIME_TRAFFIC_H
#define CCC_TEST_RUNTIME_TRAFFIC_H

#include "test/runtime/CheckedCall.h"

#include <deque>

namespace ccc::test {

/// One end of a message whose bytes follow from its sender and its label.
class Message {
public:
  Message(int from, int to, int rank, size_t bytes, uint64_t label, bool sends,
          Workspace *workspace)
      : buffer(bytes, (label + rank) % 64, workspace),
        stream(streamOf(workspace)), bytes(bytes), peer(sends ? to : from),
        sends(sends) {
    const Sequence &data =
        Patterns::of(ElementType::U8, std::nullopt, 9).inputs[from];
    if (sends)
      buffer.fill(data, label * 9 + to, 0, bytes);
    else
      buffer.expect(data, label * 9 + to, 0, bytes);
  }

  cccResult_t issue(cccComm_t comm) {
    return sends ? cccSend(buffer.data(), bytes, cccUint8, peer, comm, stream)
                 : cccRecv(buffer.data(), bytes, cccUint8, peer, comm, stream);
  }
  testing::AssertionResult verify() const {
    return buffer.verify() << " in a message with rank " << peer;
  }

private:
  GuardedBuffer buffer;
  cccStream_t stream;
  size_t bytes;
  int peer;
  bool sends;
};

/// Makes one rank's calls, and checks them all when it ends.
class Traffic {
public:
  Traffic(cccComm_t comm, int rank, int ranks, Workspace *workspace = nullptr)
      : comm(comm), rank(rank), ranks(ranks), workspace(workspace) {}
  explicit Traffic(Comm &comm)
      : Traffic(comm, comm.rank, comm.ranks, comm.workspace) {}
  ~Traffic() {
    for (const Message &message : messages)
      EXPECT_TRUE(message.verify()) << "on rank " << rank;
    for (const CheckedCall &call : calls)
      EXPECT_TRUE(call.verify());
  }

  void send(int to, size_t bytes, uint64_t label = 0) {
    EXPECT_TRUE(succeeds(
        messages.emplace_back(rank, to, rank, bytes, label, true, workspace)
            .issue(comm)));
  }
  void receive(int from, size_t bytes, uint64_t label = 0) {
    EXPECT_TRUE(succeeds(
        messages.emplace_back(from, rank, rank, bytes, label, false, workspace)
            .issue(comm)));
  }
  void call(const Case &call) {
    EXPECT_TRUE(
        succeeds(calls.emplace_back(call, rank, ranks, workspace).issue(comm)));
  }

private:
  cccComm_t comm;
  int rank, ranks;
  Workspace *workspace;
  std::deque<Message> messages;
  std::deque<CheckedCall> calls;
};

inline void meet(Comm &comm) {
  EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr)));
}

inline void inGroup(const std::function<void()> &body) {
  EXPECT_TRUE(succeeds(cccGroupStart()));
  body();
  EXPECT_TRUE(succeeds(cccGroupEnd()));
}

struct FreeRequest {
  /// It must end well, unless the test has seen it end.
  void operator()(cccRequest_t request) const {
    EXPECT_TRUE(succeeds(cccRequestFree(request)));
  }
};
using Request = std::unique_ptr<cccRequest, FreeRequest>;

inline Request requestOf(const std::function<void()> &body,
                         cccResult_t (*end)(cccRequest_t *)) {
  cccRequest_t request = nullptr;
  EXPECT_TRUE(succeeds(cccGroupStart()));
  body();
  EXPECT_TRUE(succeeds(end(&request)));
  return Request(request);
}
inline Request started(const std::function<void()> &body) {
  return requestOf(body, cccGroupEndAsync);
}
inline Request persistent(const std::function<void()> &body) {
  return requestOf(body, cccGroupEndPersistent);
}

inline bool isDone(cccRequest_t request) {
  int done = -1;
  EXPECT_TRUE(succeeds(cccRequestTest(request, &done)));
  return done != 0;
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_TRAFFIC_H
