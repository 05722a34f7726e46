// One compiled schedule: the planner's bytecode and what is known about it.

#ifndef CCC_FORMAT_PROGRAM_H
#define CCC_FORMAT_PROGRAM_H

#include "format/Collective.h"
#include "format/Diagnostic.h"
#include "format/Rows.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccc {

/// Stored in bundles as is. format/Opcodes.h gives the fields their meaning.
struct Instruction {
  uint16_t opcode = 0;
  uint16_t a = 0;
  uint16_t b = 0;
  uint16_t c = 0;
  uint32_t immediate = 0;
  SiteId site = 0;

  bool operator==(const Instruction &) const = default;
};
static_assert(sizeof(Instruction) == 16);

/// A place in the source, and the loop variables that are live there.
struct Site {
  struct Variable {
    /// An index into Program::names.
    uint32_t name = 0;
    uint16_t reg = 0;

    bool operator==(const Variable &) const = default;
  };

  /// An index into Program::names.
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  std::vector<Variable> variables;

  bool operator==(const Site &) const = default;
};

struct Parameter {
  std::string name;
  int64_t defaultValue = 0;

  bool operator==(const Parameter &) const = default;
};

/// A `requires` or `prefer` clause.
struct Condition {
  /// Where its code starts.
  uint32_t entry = 0;
  /// As it was written, for people.
  std::string text;

  bool operator==(const Condition &) const = default;
};

struct Program {
  std::string name;
  Collective collective = Collective::AllReduce;
  /// False if the schedule is declared `out_of_place`.
  bool worksInPlace = true;
  /// Compiled with --allow-unequal-bits, and needs it: ranks may add in
  /// different orders, and the prover lets them.
  bool allowsUnequalBits = false;
  /// The rows depend on which ranks share a node.
  bool usesNodes = false;
  std::vector<Parameter> parameters;
  /// The shapes that the schedule is right for; all, if absent.
  std::optional<Condition> requirement;
  /// The calls that it should be selected for.
  std::optional<Condition> preference;

  /// The planner starts at the first instruction.
  std::vector<Instruction> code;
  /// Registers in each frame.
  uint32_t registers = 0;
  std::vector<int64_t> constants;
  /// The first is the schedule's own.
  std::vector<Site> sites;
  std::vector<std::string> names;
  std::vector<std::string> laneNames;
  /// An operator of its file that is not commutative, if there is one. The
  /// prover then refutes a change of the operands' order. No bundle stores it.
  std::string keepsOrderFor;

  SourceLocation locate(SiteId id) const {
    const Site &site = sites[id];
    return {names[site.file], site.line, site.column};
  }
  bool operator==(const Program &) const = default;
};

} // namespace ccc

#endif // CCC_FORMAT_PROGRAM_H
