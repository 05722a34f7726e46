// Finds an index expression for a number that varies with the rank.

#ifndef CCC_TOOLS_CCC_IMPORT_FORMULAS_H
#define CCC_TOOLS_CCC_IMPORT_FORMULAS_H

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::msccl {

/// Ascending.
using RankList = std::vector<uint32_t>;
/// A number for each rank of a RankList.
using Series = std::vector<int64_t>;

/// `scale * basis + offset`.
struct Formula {
  /// Empty for a constant.
  std::string basis;
  /// Whether `basis` needs brackets as an operand.
  bool isCompound = false;
  int64_t scale = 1, offset = 0;

  /// A multiple of a variable, to add to it.
  struct Addend {
    int64_t factor = 0;
    std::string_view variable;
  };
  std::string str(std::initializer_list<Addend> addends = {}) const;
};

/// A name that is in scope.
struct Variable {
  std::string name;
  Series values;
};

/// The number of least magnitude that is equal to `value` under `modulus`, or
/// `value` itself if that is 0.
int64_t reduced(int64_t value, int64_t modulus);

class Formulas {
public:
  /// `function` is the name for the index function that reads tables.
  Formulas(uint32_t size, std::string function)
      : size(size), function(std::move(function)) {}

  /// A formula without a table, if there is one. A `modulus` other than 0 says
  /// that the number wraps there.
  std::optional<Formula> findClosed(const RankList &ranks, const Series &values,
                                    int64_t modulus,
                                    std::span<const Variable> variables) const;
  /// That, or else one with a table.
  Formula find(const RankList &ranks, const Series &values, int64_t modulus = 0,
               std::span<const Variable> variables = {});
  /// Holds on exactly these ranks, which are not all.
  std::string conditionFor(const RankList &ranks);

  /// What the tables so far need: before the algorithm, and at its start.
  std::string defineFunction() const;
  const std::vector<std::string> &tableDefinitions() const {
    return definitions;
  }

private:
  Formula tabulate(const RankList &ranks, const Series &values);
  uint32_t pageSize() const;

  uint32_t size;
  std::string function;
  std::map<Series, std::string> tables;
  std::vector<std::string> definitions;
};

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_FORMULAS_H
