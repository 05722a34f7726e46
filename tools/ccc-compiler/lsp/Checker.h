// Checks the open documents on a thread of its own. Each version of one is
// reported twice: at once for a few ranks, and for all the rank counts when the
// author pauses. An edit cancels the check that it outdates.

#ifndef CCC_TOOLS_CCC_COMPILER_LSP_CHECKER_H
#define CCC_TOOLS_CCC_COMPILER_LSP_CHECKER_H

#include "tools/ccc-compiler/lsp/Findings.h"

#include "llvm/ADT/FunctionExtras.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ccc::lsp {

class Checker {
public:
  using Publisher =
      llvm::unique_function<void(const wire::PublishDiagnosticsParams &)>;

  Checker(std::vector<std::string> importFolders, CheckOptions options,
          Publisher publish);
  ~Checker();

  /// Opens or changes a document.
  void update(const wire::URIForFile &uri, int64_t version, std::string text);
  void close(const wire::URIForFile &uri);
  void checkAllAgain();

private:
  /// The most urgent first.
  enum class Due : uint8_t { Edited, Quick, Whole, Nothing };
  struct Document {
    int64_t version = 0;
    std::string text;
    Due due = Due::Edited;
    /// Empty unless its last check read all that it imports.
    std::vector<std::string> reads;
  };
  using Documents = std::map<wire::URIForFile, Document>;

  /// The caller of these holds the mutex.
  void outdateReadersOf(const wire::URIForFile &uri);
  void interrupt();
  void check(Documents::iterator entry, std::unique_lock<std::mutex> &lock);

  void work();

  const std::vector<std::string> importFolders;
  const CheckOptions options;
  Publisher publish;

  std::mutex mutex;
  std::condition_variable changed;
  Documents documents;
  /// Asked to stop by every change, after which `work` takes a new one.
  std::stop_source unchanged;
  bool isEnding = false;
  std::jthread thread;
};

} // namespace ccc::lsp

#endif // CCC_TOOLS_CCC_COMPILER_LSP_CHECKER_H
