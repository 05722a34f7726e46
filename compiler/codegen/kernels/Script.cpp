#include "compiler/codegen/kernels/Script.h"

#include <algorithm>

namespace ccc::kernels {
namespace {

bool isLocal(const PieceOperand &operand) { return operand.buffer.has_value(); }

class Writer {
public:
  Writer(const StraightRank &source, uint32_t rank)
      : plan(source.plan), rank(rank), uses(plan.links.size()),
        script{{rank}, plan.parts, plan.width} {
    for (const std::vector<uint32_t> &round : source.rounds) {
      if (!round.empty())
        startBatch();
      for (uint32_t row : round)
        addRow(plan.rows[row]);
    }
  }

  Script take() { return std::move(script); }

private:
  void startBatch() {
    script.batches.emplace_back();
    batchStores = false;
  }

  /// `used` counts each link's messages.
  std::vector<PieceOperand> operandsOf(Range side, uint32_t position,
                                       std::vector<uint32_t> &used) const {
    std::vector<PieceOperand> operands;
    for (const Operand &operand : side.of(plan.operands)) {
      if (operand.isLink()) {
        uint32_t name =
            operand.link * kMostMessagesOnLink + used[operand.link]++;
        operands.push_back({std::nullopt, {{rank, name}}});
      } else {
        Chunk chunk = plan.chunkAt(operand.runs, position);
        operands.push_back({chunk.buffer, {{rank, chunk.index}}});
      }
    }
    return operands;
  }

  Piece pieceOf(const Row &row, uint32_t position,
                std::vector<uint32_t> &used) const {
    Piece piece{.position = position,
                .isSignal = row.width == 0,
                .reduces =
                    row.width > 0 && (row.sources.count > 1 || row.final),
                .sources = operandsOf(row.sources, position, used),
                .destinations = operandsOf(row.destinations, position, used)};
    if (!piece.isSignal)
      piece.part[rank] =
          plan.extentOf(plan.chunkAt(row.shape, position)).index % plan.parts;
    auto local = std::ranges::find_if(piece.sources, isLocal);
    if (local != piece.sources.end()) {
      piece.placeOfLast[rank] = local - piece.sources.begin();
      std::rotate(local, local + 1, piece.sources.end());
    }
    return piece;
  }

  void addRow(const Row &row) {
    const std::vector<uint32_t> before = uses;
    // A signal has a header and no chunk.
    for (uint32_t position = 0; position < std::max(row.width, 1U);
         ++position) {
      uses = before;
      Piece piece = pieceOf(row, position, uses);
      if (position == 0 && batchStores &&
          std::ranges::any_of(piece.sources, isLocal))
        startBatch();
      batchStores |= std::ranges::any_of(piece.destinations, isLocal);
      script.batches.back().push_back(std::move(piece));
    }
  }

  const Plan &plan;
  uint32_t rank;
  std::vector<uint32_t> uses;
  Script script;
  bool batchStores = false;
};

/// A script, split into what its code depends on and what may vary by rank.
struct Outline {
  explicit Outline(Script &script) {
    for (Batch &batch : script.batches) {
      fixed.push_back(batch.size());
      for (Piece &piece : batch)
        add(piece);
    }
  }

  void add(Piece &piece) {
    fixed.insert(fixed.end(),
                 {piece.position, piece.isSignal, piece.reduces,
                  piece.sources.size(), piece.destinations.size()});
    varying.insert(varying.end(), {&piece.part, &piece.placeOfLast});
    for (std::vector<PieceOperand> *side :
         {&piece.sources, &piece.destinations})
      for (PieceOperand &operand : *side) {
        fixed.push_back(
            operand.buffer ? 1 + static_cast<size_t>(*operand.buffer) : 0);
        if (operand.buffer == Buffer::Scratch)
          fixed.push_back(operand.name.begin()->second);
        varying.push_back(&operand.name);
      }
  }

  std::vector<size_t> fixed;
  std::vector<ByRank *> varying;
};

bool merge(Script &into, Script &other) {
  Outline first(into), second(other);
  if (first.fixed != second.fixed)
    return false;
  for (size_t i = 0; i < first.varying.size(); ++i)
    first.varying[i]->merge(*second.varying[i]);
  into.ranks.push_back(other.ranks.front());
  return true;
}

} // namespace

std::vector<Script> scriptsOf(const StraightSchedule &schedule) {
  std::vector<Script> scripts;
  for (uint32_t rank = 0; rank < schedule.ranks.size(); ++rank) {
    Script script = Writer(schedule.ranks[rank], rank).take();
    if (std::ranges::none_of(
            scripts, [&](Script &known) { return merge(known, script); }))
      scripts.push_back(std::move(script));
  }
  return scripts;
}

} // namespace ccc::kernels
