// Collects the rows of one step, whose operands arrive in program order, and
// appends them to the plan: with their extents, temporaries and order worked
// out, and split where they are wider than a message.

#ifndef CCC_FORMAT_PLANNER_STEPBUILDER_H
#define CCC_FORMAT_PLANNER_STEPBUILDER_H

#include "format/Opcodes.h"
#include "format/Rows.h"
#include "format/planner/Fault.h"
#include "format/planner/Planner.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc::planner {

/// Where something comes from: its site and, when tracing, an index into
/// `StepBuilder::contexts`.
struct Origin {
  SiteId site = 0;
  uint32_t context = 0;
};

enum class Side : uint8_t { Source, Destination };

/// A proxy program's rows have only extents and links.
enum class Role : uint8_t { Planner, Proxy };

class StepBuilder {
public:
  StepBuilder(Plan &plan, Budget &chunkBudget, PlanTrace *trace, Role role);

  int64_t addRow(RowKind kind, uint32_t guard, Origin origin);
  void setShape(int64_t row, std::span<const Run> runs, uint32_t width);
  /// As an operand does, this yields to a shape that the row has.
  void offerShape(int64_t row, std::span<const Run> runs, uint32_t width,
                  SiteId site);
  void shareShape(int64_t row, int64_t other);
  void addLocal(int64_t row, Side side, std::span<const Run> runs,
                uint32_t width, Origin origin);
  void addLink(int64_t row, Side side, uint32_t link, Origin origin);
  /// `row` reads the result of `producer`, through a temporary.
  void addTake(int64_t row, int64_t producer, Origin origin);

  /// Returns the step's rows, and is ready for the next step.
  Range finish();

  /// New scratch chunks with the extents of `runs`. Returns the first.
  uint32_t allocateScratch(std::span<const Run> runs);

  /// The values of loop variables, as text.
  std::vector<std::string> contexts;

private:
  struct DraftOperand {
    Operand operand;
    uint32_t context = 0;
    /// The row whose result this is, or kNone.
    uint32_t producer = kNone;
  };
  struct DraftRow {
    RowKind kind = RowKind::Data;
    uint32_t guard = kNone;
    Origin origin;
    bool hasShape = false;
    Range shape;
    uint32_t width = 0;
    std::optional<Range> temporary;
    /// The number of the last row that this one becomes.
    uint32_t lastPiece = 0;
    std::vector<DraftOperand> sources, destinations;
    std::vector<uint32_t> after;
    /// Rows that have its shape.
    std::vector<uint32_t> alike;

    std::vector<DraftOperand> &operands(Side side) {
      return side == Side::Source ? sources : destinations;
    }
  };

  uint32_t indexOf(int64_t row) const {
    return static_cast<uint32_t>(checkedHandle(row, rowCount, "value"));
  }
  std::span<DraftRow> rows() { return {drafts.data(), rowCount}; }
  Range store(std::span<const Run> runs);
  static void adoptShape(DraftRow &row, Range shape, uint32_t width,
                         SiteId site);
  void spreadShapes();
  void allocateTemporaries();
  uint32_t countPieces(const DraftRow &row) const;
  Range cut(Range runs, uint32_t offset, uint32_t width);
  void emit(const DraftRow &draft);

  Plan &plan;
  Budget &chunkBudget;
  Budget rowBudget;
  PlanTrace *trace;
  Role role;
  /// Only the first `rowCount` are in use; the rest keep their capacity.
  std::vector<DraftRow> drafts;
  uint32_t rowCount = 0;
  bool sharesShapes = false;
  /// For each link, the draft that used it last in this step, or kNone.
  std::vector<uint32_t> lastUser;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_STEPBUILDER_H
