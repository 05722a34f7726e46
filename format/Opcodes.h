// The planner's instruction set. Bundles store these numbers, so an opcode is
// never renumbered or given another meaning; new ones go at the end.
//
// Registers hold 64-bit integers. Teams, views and rows are numbers too, handed
// out by the machine and checked at each use. Arithmetic that overflows is an
// error, and division rounds down.

#ifndef CCC_FORMAT_OPCODES_H
#define CCC_FORMAT_OPCODES_H

#include <array>
#include <cstdint>
#include <string_view>

namespace ccc {

/// What an instruction's `immediate` is.
enum class Immediate : uint8_t {
  Unused,
  /// Any number: a flag, or one that the machine checks itself.
  Value,
  Address,
  Constant,
  Parameter,
  Name,
  Lane,
  Port,
};

// name, how many of a, b and c are registers, the immediate.
// clang-format off
#define CCC_OPCODES(X)                                                         \
  X(Return,     1, Unused)    /* a to the caller, or to the machine */         \
  X(Call,       2, Address)   /* a = function(c registers from b) */           \
  X(Jump,       0, Address)                                                    \
  X(JumpIfZero, 1, Address)                                                    \
  X(Require,    1, Name)      /* fails, quoting the name, unless a */          \
  X(Constant,   1, Constant)                                                   \
  X(Parameter,  1, Parameter)                                                  \
  X(Input,      1, Value)     /* a = a PlannerInput */                         \
  X(Move,       2, Unused)                                                     \
  X(Not,        2, Unused)                                                     \
  /* a = b op c */                                                             \
  X(Add,        3, Unused)                                                     \
  X(Subtract,   3, Unused)                                                     \
  X(Multiply,   3, Unused)                                                     \
  X(Divide,     3, Unused)                                                     \
  X(CeilDivide, 3, Unused)                                                     \
  X(Modulo,     3, Unused)                                                     \
  X(Min,        3, Unused)                                                     \
  X(Max,        3, Unused)                                                     \
  X(And,        3, Unused)                                                     \
  X(Or,         3, Unused)                                                     \
  X(Xor,        3, Unused)                                                     \
  X(Power,      3, Unused)                                                     \
  X(Log,        3, Unused)    /* of c, to the base b */                        \
  X(CeilLog,    3, Unused)                                                     \
  X(Gcd,        3, Unused)                                                     \
  X(Lcm,        3, Unused)                                                     \
  X(Less,       3, Unused)                                                     \
  X(LessEqual,  3, Unused)                                                     \
  X(Equal,      3, Unused)                                                     \
  X(NotEqual,   3, Unused)                                                     \
  /* a = the trips from a up to b by c; the flag makes c a factor */           \
  X(Trips,      3, Value)                                                      \
  /* Teams: a = something of team b. The world is team 0. */                   \
  X(Node,       2, Unused)                                                     \
  X(Rail,       2, Unused)                                                     \
  X(Rotate,     3, Unused)    /* starting at position c */                     \
  X(Reroot,     3, Unused)    /* with position c as its root */                \
  X(Rank,       2, Unused)                                                     \
  X(Size,       2, Unused)                                                     \
  X(Root,       2, Unused)                                                     \
  X(Nodes,      2, Unused)                                                     \
  X(Uniform,    2, Unused)    /* whether its nodes are equally large */        \
  X(Member,     3, Unused)    /* the communicator's rank at position c */      \
  X(Offers,     3, Unused)    /* whether a link to rank b has protocol c */    \
  /* Views. Pick adds to a list, which the next user of a list takes. */       \
  X(Buffer,     2, Value)     /* a = a Buffer, its blocks in team b's order */ \
  X(Split,      3, Unused)    /* a = view b cut into c chunks */               \
  X(Count,      2, Unused)    /* a = the chunks of view b */                   \
  X(Pick,       2, Unused)    /* chunk b of view a */                          \
  X(PickAll,    1, Unused)                                                     \
  X(View,       1, Unused)    /* a = the list */                               \
  X(Scratch,    1, Name)      /* a = new chunks as long as the list's */       \
  /* Facts about the whole plan. */                                            \
  X(Cut,        2, Unused)    /* parts = a, width = b */                       \
  X(Slices,     1, Unused)                                                     \
  X(Fit,        1, Unused)    /* slices fit a slot of protocol a */            \
  X(Share,      2, Unused)    /* share a of b */                               \
  /* Lanes, steps and rows. */                                                 \
  X(Lane,       0, Lane)      /* the steps that follow are this lane's */      \
  X(Await,      0, Lane)      /* its steps so far */                           \
  X(AwaitLast,  0, Lane)      /* all its steps, in the previous tile */        \
  X(BeginGuard, 1, Value)     /* the list's block <= a bytes; flag: > */       \
  X(EndGuard,   0, Unused)                                                     \
  X(BeginStep,  1, Unused)    /* for slice a */                                \
  X(EndStep,    0, Unused)                                                     \
  X(Row,        1, Value)     /* a = a new row of this RowKind */              \
  X(Like,       1, Unused)    /* row a has the list's extents */               \
  X(Read,       1, Unused)    /* row a reads the list */                       \
  X(Write,      1, Unused)                                                     \
  X(Take,       2, Unused)    /* row a reads the result of row b */            \
  X(Receive,    3, Port)      /* row a, from rank b, by protocol c */          \
  X(Send,       3, Port)                                                       \
  /* Nodes of team b. A seat is a position within a node. */                   \
  X(Across,     3, Unused)    /* a = the team of seat c in each node */        \
  X(Seats,      3, Unused)    /* a = the size of node c */                     \
  X(Seated,     3, Unused)    /* a = the position at seat a of node c */       \
  /* For proxy programs. */                                                    \
  X(Remote,     2, Unused)    /* a = whether rank b is on another node */      \
  X(Measure,    1, Unused)    /* as Like, unless row a has extents */          \
  X(Match,      2, Unused)    /* rows a and b have the same extents */        \
  X(Sorted,     2, Unused)    /* a = team b in the communicator's order */    \
  X(Forward,    1, Unused)    /* forwardsUpTo = a */                           \
  X(AwaitSteps, 1, Lane)      /* its first a steps, in all their slices */
// clang-format on

enum class Opcode : uint16_t {
#define CCC_OPCODE_ENUMERATOR(name, registers, immediate) name,
  CCC_OPCODES(CCC_OPCODE_ENUMERATOR)
#undef CCC_OPCODE_ENUMERATOR
};

static_assert(static_cast<int>(Opcode::Send) == 66 &&
                  static_cast<int>(Opcode::Sorted) == 73,
              "bundles that users have stored hold these numbers");

struct OpcodeTraits {
  std::string_view name;
  uint32_t registers;
  Immediate immediate;
};

inline constexpr std::array kOpcodes = {
#define CCC_OPCODE_TRAITS(name, registers, immediate)                          \
  OpcodeTraits{#name, registers, Immediate::immediate},
    CCC_OPCODES(CCC_OPCODE_TRAITS)
#undef CCC_OPCODE_TRAITS
};

enum class PlannerInput : uint32_t {
  Channel,
  Channels,
  Slices,
  /// The wanted one.
  Protocol,
  /// Of the call. Only a `prefer` clause may ask.
  Bytes,
};

enum class RowKind : uint32_t { Data, Final, Signal };

} // namespace ccc

#endif // CCC_FORMAT_OPCODES_H
