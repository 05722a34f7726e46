#include "tools/ccc-compiler/lsp/Checker.h"

#include "llvm/Support/FileSystem.h"

#include <algorithm>
#include <chrono>

namespace ccc::lsp {

constexpr size_t kQuickRankCounts = 8;
constexpr std::chrono::milliseconds kPauseBeforeWholeCheck{300};

Checker::Checker(std::vector<std::string> importFolders, CheckOptions options,
                 Publisher publish)
    : importFolders(std::move(importFolders)), options(std::move(options)),
      publish(std::move(publish)), thread([this] { work(); }) {}

Checker::~Checker() {
  std::scoped_lock lock(mutex);
  isEnding = true;
  interrupt();
}

void Checker::update(const wire::URIForFile &uri, int64_t version,
                     std::string text) {
  std::scoped_lock lock(mutex);
  outdateReadersOf(uri);
  documents[uri] = {version, std::move(text)};
  interrupt();
}

void Checker::close(const wire::URIForFile &uri) {
  std::scoped_lock lock(mutex);
  auto closed = documents.extract(uri);
  if (!closed)
    return;
  publish({uri, closed.mapped().version});
  outdateReadersOf(uri);
  interrupt();
}

void Checker::checkAllAgain() {
  std::scoped_lock lock(mutex);
  for (auto &[uri, document] : documents)
    document.due = Due::Quick;
  interrupt();
}

void Checker::outdateReadersOf(const wire::URIForFile &uri) {
  auto isIt = [&](const std::string &path) {
    return llvm::sys::fs::equivalent(path, uri.file());
  };
  for (auto &[other, document] : documents)
    if (document.reads.empty() || std::ranges::any_of(document.reads, isIt))
      document.due = Due::Quick;
}

void Checker::interrupt() {
  unchanged.request_stop();
  changed.notify_one();
}

void Checker::check(Documents::iterator entry,
                    std::unique_lock<std::mutex> &lock) {
  wire::PublishDiagnosticsParams report(entry->first, entry->second.version);
  std::string path = report.uri.file().str();
  Sources sources(importFolders);
  for (const auto &[uri, document] : documents)
    sources.replace(uri.file().str(), document.text);
  CheckOptions now = options;
  now.stop = unchanged.get_token();
  bool isWhole = entry->second.due == Due::Whole ||
                 options.ranks.size() <= kQuickRankCounts;
  if (!isWhole)
    now.ranks.resize(kQuickRankCounts);

  lock.unlock();
  auto verdicts = checkFiles({path}, sources, now);
  report.diagnostics = verdicts ? toFindings(*verdicts, isWhole, sources, path)
                                : toFindings(verdicts.error(), sources, path);
  lock.lock();
  // Otherwise nothing has changed, so `entry` still stands.
  if (now.stop.stop_requested())
    return;
  Document &document = entry->second;
  document.due = isWhole || !verdicts ? Due::Nothing : Due::Whole;
  document.reads.clear();
  if (verdicts)
    for (const SourceFile &file : sources.all())
      document.reads.push_back(file.path);
  publish(report);
}

void Checker::work() {
  std::unique_lock lock(mutex);
  auto hasChanged = [this] { return unchanged.stop_requested(); };
  while (!isEnding) {
    unchanged = {};
    auto next = std::ranges::min_element(
        documents, {}, [](const auto &entry) { return entry.second.due; });
    if (next == documents.end() || next->second.due == Due::Nothing)
      changed.wait(lock, hasChanged);
    else if (next->second.due != Due::Whole ||
             !changed.wait_for(lock, kPauseBeforeWholeCheck, hasChanged))
      check(next, lock);
  }
}

} // namespace ccc::lsp
