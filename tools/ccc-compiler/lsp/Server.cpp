#include "tools/ccc-compiler/lsp/Server.h"

#include "tools/ccc-compiler/lsp/Checker.h"
#include "tools/ccc/Command.h"

#include "llvm/Support/LSP/Transport.h"

namespace ccc::lsp {
namespace {

namespace json = llvm::json;

class Server {
public:
  Server(wire::MessageHandler &handler,
         const std::vector<std::string> &importFolders,
         const CheckOptions &options)
      : checker(importFolders, options,
                handler.outgoingNotification<wire::PublishDiagnosticsParams>(
                    "textDocument/publishDiagnostics")) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.notification("textDocument/didOpen", this, &Server::opened);
    handler.notification("textDocument/didChange", this, &Server::changed);
    handler.notification("textDocument/didClose", this, &Server::closed);
    handler.notification("textDocument/didSave", this, &Server::changedOnDisk);
    handler.notification("workspace/didChangeWatchedFiles", this,
                         &Server::changedOnDisk);
  }

  bool wasShutDown = false;

private:
  void initialize(const wire::NoParams &, wire::Callback<json::Value> reply) {
    json::Object sync{
        {"openClose", true},
        {"save", true},
        {"change", static_cast<int>(wire::TextDocumentSyncKind::Full)}};
    reply(json::Object{
        {"serverInfo", json::Object{{"name", "ccc"}, {"version", CCC_VERSION}}},
        {"capabilities", json::Object{{"textDocumentSync", std::move(sync)}}}});
  }
  void shutDown(const wire::NoParams &, wire::Callback<std::nullptr_t> reply) {
    wasShutDown = true;
    reply(nullptr);
  }
  void opened(const wire::DidOpenTextDocumentParams &given) {
    const wire::TextDocumentItem &document = given.textDocument;
    checker.update(document.uri, document.version, document.text);
  }
  void changed(const wire::DidChangeTextDocumentParams &given) {
    // Each change is the whole text, as `initialize` asked.
    if (!given.contentChanges.empty())
      checker.update(given.textDocument.uri, given.textDocument.version,
                     given.contentChanges.back().text);
  }
  void closed(const wire::DidCloseTextDocumentParams &given) {
    checker.close(given.textDocument.uri);
  }
  void changedOnDisk(const wire::NoParams &) { checker.checkAllAgain(); }

  Checker checker;
};

} // namespace

int serve(const std::vector<std::string> &importFolders,
          const CheckOptions &options) {
  wire::JSONTransport transport(stdin, llvm::outs());
  wire::MessageHandler handler(transport);
  Server server(handler, importFolders, options);
  if (llvm::errorToBool(transport.run(handler)) && !server.wasShutDown)
    return reportError(kExitFailure, "the editor closed the connection");
  return server.wasShutDown ? kExitSuccess : kExitFailure;
}

} // namespace ccc::lsp
