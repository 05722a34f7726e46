#include "format/planner/Views.h"

#include "format/planner/Arithmetic.h"

namespace ccc::planner {

int64_t Views::add(const View &view) {
  chunkBudget.spend(1);
  views.push_back(view);
  return static_cast<int64_t>(views.size() - 1);
}

int64_t Views::ofBuffer(Buffer buffer, Blocks blocks, uint32_t parts,
                        const Team &team) {
  uint64_t chunks = uint64_t{blockCount(blocks, team.size)} * parts;
  chunkBudget.spend(chunks);
  View view{{0, static_cast<uint32_t>(chunks)}, buffer, false, 1};
  if (isPerRank(blocks) && !team.table.empty()) {
    view.listed = true;
    view.chunks.first = static_cast<uint32_t>(pool.size());
    for (uint32_t member : team.table)
      for (uint32_t part = 0; part < parts; ++part)
        pool.push_back({buffer, member * parts + part});
  }
  return add(view);
}

int64_t Views::split(int64_t handle, int64_t pieces) {
  View view = at(handle);
  if (pieces < 1 || view.chunks.count == 0 || view.chunks.count % pieces != 0)
    fault("cannot cut ", counted(view.chunks.count, "chunk"), " into ", pieces,
          "; give the caller a chunks(...) that every callee's divides");
  view.pieces = static_cast<uint32_t>(pieces);
  return add(view);
}

void Views::append(Run run) {
  if (!picked.empty() && picked.back().buffer == run.buffer &&
      picked.back().first + picked.back().count == run.first)
    picked.back().count += run.count;
  else if (run.count != 0)
    picked.push_back(run);
}

void Views::append(const View &view, uint32_t offset, uint32_t count) {
  chunkBudget.spend(count);
  pickedChunks += count;
  if (!view.listed)
    return append({view.buffer, view.chunks.first + offset, count});
  for (Chunk chunk : Range{view.chunks.first + offset, count}.of(pool))
    append({chunk.buffer, chunk.index, 1});
}

void Views::pick(int64_t handle, int64_t index) {
  const View &view = at(handle);
  if (view.pieces == 0)
    fault("names a chunk of an empty buffer");
  uint32_t length = view.chunks.count / view.pieces;
  append(view, wrap(index, view.pieces) * length, length);
  ++pickedPieces;
}

void Views::pickAll(int64_t handle) {
  const View &view = at(handle);
  append(view, 0, view.chunks.count);
  pickedPieces += view.pieces;
}

void Views::clearList() {
  picked.clear();
  pickedChunks = pickedPieces = 0;
}

int64_t Views::ofList() {
  Range chunks{static_cast<uint32_t>(pool.size()), pickedChunks};
  for (const Run &run : picked)
    for (uint32_t i = 0; i < run.count; ++i)
      pool.push_back({run.buffer, run.first + i});
  return add({chunks, Buffer::Input, true, pickedPieces});
}

int64_t Views::ofScratch(uint32_t first) {
  return add({{first, pickedChunks}, Buffer::Scratch, false, pickedPieces});
}

} // namespace ccc::planner
