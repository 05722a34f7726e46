// Tagged messages whose contents and envelopes are checked later.

#ifndef CCC_TEST_RUNTIME_LETTERS_H
#define CCC_TEST_RUNTIME_LETTERS_H

#include "test/runtime/Traffic.h"

namespace ccc::test {

/// Their bytes follow from their sender and their label.
class Letters {
public:
  explicit Letters(Comm &comm) : comm(comm) {}
  ~Letters() {
    for (const Letter &letter : letters) {
      EXPECT_TRUE(letter.buffer.verify()) << "on rank " << comm.rank;
      EXPECT_EQ(letter.found.peer, letter.wanted.peer);
      EXPECT_EQ(letter.found.tag, letter.wanted.tag);
      EXPECT_EQ(letter.found.count, letter.wanted.count);
    }
  }

  void send(int to, int tag, size_t bytes, uint64_t label = 0) {
    Letter &letter = letters.emplace_back(GuardedBuffer(bytes, label % 64));
    letter.buffer.fill(bytesOf(comm.rank), label, 0, bytes);
    EXPECT_TRUE(succeeds(
        cccSendTagged(letter.buffer.data(), bytes, cccUint8, to, tag, comm)));
  }
  /// With room to spare.
  void receive(int from, int tag, cccEnvelope_t wanted, uint64_t label = 0) {
    size_t room = wanted.count + 3;
    Letter &letter = letters.emplace_back(GuardedBuffer(room, 1), wanted);
    letter.buffer.expect(bytesOf(wanted.peer), label, 0, wanted.count);
    EXPECT_TRUE(succeeds(cccRecvTagged(letter.buffer.data(), room, cccUint8,
                                       from, tag, comm, &letter.found)));
  }

private:
  struct Letter {
    GuardedBuffer buffer;
    cccEnvelope_t wanted{}, found{};
  };

  static const Sequence &bytesOf(int rank) {
    return Patterns::of(ElementType::U8, std::nullopt, 9).inputs[rank];
  }

  Comm &comm;
  std::deque<Letter> letters;
};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_LETTERS_H
