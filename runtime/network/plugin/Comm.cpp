#include "runtime/network/plugin/Comm.h"

#include <algorithm>

namespace ccc::net::plugin {

Comm::~Comm() {
  if (context.isInherited())
    return;
  for (auto [memory, key] : keys)
    context.net.deregMr(handle, key);
  (way == Way::Out ? context.net.closeSend : context.net.closeRecv)(handle);
}

Status Comm::enrol(const Memory &memory) {
  void *key = nullptr;
  void *data = memory.bytes.data();
  size_t bytes = memory.bytes.size();
  int kind = memory.onDevice ? abi::kGpuMemory : abi::kHostMemory;
  Status status =
      memory.dmabuf
          ? context.check(context.net.regMrDmaBuf(handle, data, bytes, kind, 0,
                                                  memory.dmabuf.get(), &key),
                          "regMrDmaBuf")
          : context.check(context.net.regMr(handle, data, bytes, kind, &key),
                          "regMr");
  if (status)
    keys.emplace(&memory, key);
  return status;
}

void Comm::forget(const Memory &memory) {
  if (auto entry = keys.extract(&memory); entry && !context.isInherited())
    context.net.deregMr(handle, entry.mapped());
}

void Comm::push(std::span<std::byte> bytes, const Region *memory,
                size_t least) {
  Transfer &transfer = transfers[pushCount++ % kMostTransfers];
  auto entry = keys.find(memory);
  if (entry != keys.end())
    transfer = {bytes, entry->second,
                static_cast<const Memory *>(memory)->onDevice, least, 0};
  else if (!error)
    error = Error{cccInternalError, "a payload's memory is not enrolled"};
}

void Comm::advance() {
  do {
    while (postPiece()) {
    }
  } while (testPiece());
}

bool Comm::postPiece() {
  if (postCount == pushCount || piecesPosted - piecesDone == pieces.size() ||
      error)
    return false;
  Transfer &transfer = transfers[postCount % kMostTransfers];
  void *data = transfer.rest.data(), *request = nullptr, *profile = nullptr;
  size_t bytes = std::min(transfer.rest.size(), longestPiece);
  // A plugin may write to the arrays that `irecv` takes.
  void *place = data, *key = transfer.key;
  size_t room = bytes;
  int tag = 0;
  bool isPosted =
      way == Way::Out
          ? succeeds(context.net.isend(handle, data, bytes, tag, key, profile,
                                       &request),
                     "isend")
          : succeeds(context.net.irecv(handle, 1, &place, &room, &tag, &key,
                                       &profile, &request),
                     "irecv");
  if (!isPosted || !request)
    return false;
  transfer.rest = transfer.rest.subspan(bytes);
  pieces[piecesPosted++ % pieces.size()] = {request, data,
                                            transfer.rest.empty(), false};
  postCount += transfer.rest.empty();
  return true;
}

bool Comm::testPiece() {
  if (piecesDone == piecesPosted || error)
    return false;
  Piece &piece = pieces[piecesDone % pieces.size()];
  Transfer &transfer = transfers[completeCount % kMostTransfers];
  int done = 0, bytes = 0;
  if (!succeeds(context.net.test(piece.request, &done, &bytes), "test") ||
      !done)
    return false;
  if (way == Way::In && !piece.isFlushing) {
    transfer.moved += bytes;
    piece.request = nullptr;
    if (transfer.onDevice &&
        !succeeds(context.net.iflush(handle, 1, &piece.data, &bytes,
                                     &transfer.key, &piece.request),
                  "iflush"))
      return false;
    piece.isFlushing = piece.request != nullptr;
    if (piece.isFlushing)
      return true;
  }
  if (piece.isLast && transfer.moved < transfer.least) {
    error =
        Error{cccRemoteError, concat("the peer sent ", transfer.moved,
                                     " bytes in place of ", transfer.least)};
    return false;
  }
  ++piecesDone;
  completeCount += piece.isLast;
  return true;
}

bool Comm::succeeds(abi::Code code, const char *function) {
  if (code != abi::kSuccess)
    error = context.check(code, function).error();
  return code == abi::kSuccess;
}

} // namespace ccc::net::plugin
