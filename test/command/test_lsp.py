"""The language server, as an editor drives it over standard input and output."""

import json
import queue
import subprocess
import threading
import unittest

from test_command import CCC, EXAMPLE, Base, ccc

EXAMPLES = EXAMPLE.parent
RIGHT = (EXAMPLES / "ring_allgather.mlir").read_text()
DEADLOCK = (EXAMPLES / "wrong" / "receive_first.mlir").read_text()
CALLER = """\
sched.import "ring.mlir"

sched.algorithm @caller(%in, %out) allgather requires(size > 1) {
  call @my_allgather(%in, %out)
}
"""
ERROR = 1
PATIENCE = 120


class Editor:
    def __init__(self, command):
        self.server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.messages = queue.SimpleQueue()
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        self.versions = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.kill()
        self.reader.join()
        self.server.__exit__(None, None, None)

    def read(self):
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            length = int(header.removeprefix(b"Content-Length: "))
            self.messages.put(json.loads(self.server.stdout.read(length)))
        self.messages.put(None)

    def write(self, body):
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def notify(self, method, params=None, **more):
        self.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more).encode()
        )

    def wait_for(self, is_it):
        while message := self.messages.get(timeout=PATIENCE):
            if is_it(message):
                return message
        raise AssertionError(f"the server ended with {self.server.wait()}")

    def ask(self, method, params=None):
        self.notify(method, params, id=method)
        return self.wait_for(lambda message: message.get("id") == method)

    def type(self, path, text):
        """Opens or changes a document, without saving it."""
        version = self.versions[path] = self.versions.get(path, 0) + 1
        document = {"uri": path.as_uri(), "version": version}
        if version == 1:
            document |= {"languageId": "mlir", "text": text}
            self.notify("textDocument/didOpen", {"textDocument": document})
        else:
            changes = [{"text": text}]
            self.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": changes}
            )

    def tell(self, event, path):
        self.notify(f"textDocument/{event}", {"textDocument": {"uri": path.as_uri()}})

    def findings(self, path):
        """The next report on the document's newest version."""
        wanted = {"uri": path.as_uri(), "version": self.versions[path]}
        report = self.wait_for(lambda each: wanted.items() <= each.get("params", {}).items())
        return report["params"]["diagnostics"]

    def check(self, path, text):
        self.type(path, text)
        return self.findings(path)


def marked(text, span):
    """What a range covers. Its columns count UTF-16."""
    start, end = span["start"], span["end"]
    line = text.splitlines()[start["line"]].encode("utf-16-le")
    return line[2 * start["character"] : 2 * end["character"]].decode("utf-16-le")


class LanguageServer(Base):
    def setUp(self):
        super().setUp()
        self.ring = self.folder / "ring.mlir"
        self.caller = self.folder / "caller.mlir"

    def start(self, *options, ranks="1-4", program=(CCC, "lsp")):
        """With so few rank counts, each version is reported once."""
        editor = self.enterContext(Editor([*program, "--ranks", ranks, *options]))
        answer = editor.ask("initialize", {"processId": None, "rootUri": None, "capabilities": {}})
        self.assertEqual(answer["result"]["serverInfo"]["name"], "ccc")
        editor.notify("initialized", {})
        return editor

    def test_a_whole_session(self):
        editor = self.start("--stdio", program=[CCC.with_name("ccc-lsp")])
        self.assertEqual(editor.check(self.ring, RIGHT), [])
        self.assertEqual(len(editor.check(self.ring, DEADLOCK)), 1)
        editor.tell("didClose", self.ring)
        self.assertEqual(editor.findings(self.ring), [])
        self.assertIsNone(editor.ask("shutdown")["result"])
        editor.notify("exit")
        self.assertEqual(editor.server.wait(PATIENCE), 0)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_parse_error_is_marked_until_it_is_mended(self):
        editor = self.start()
        broken = RIGHT.replace("recv from", "recv form")
        (finding,) = editor.check(self.ring, broken)
        self.assertEqual(finding["severity"], ERROR)
        self.assertIn("'from'", finding["message"])
        self.assertIn("form (rank - 1)", marked(broken, finding["range"]))
        self.assertEqual(editor.check(self.ring, RIGHT), [])

    def test_a_refutation_is_that_of_ccc_check(self):
        (finding,) = self.start().check(self.ring, DEADLOCK)
        self.ring.write_text(DEADLOCK)
        printed = ccc("check", self.ring).stderr
        lines = finding["message"].split("\n")
        self.assertEqual(lines[0], "with 3 ranks, rank 0 deadlocks in step 1")
        self.assertEqual([line for line in lines if line not in printed], [])
        self.assertEqual(marked(DEADLOCK, finding["range"]), "recv from (rank - 1)")
        self.assertEqual(
            [(each["location"]["uri"], each["message"]) for each in finding["relatedInformation"]],
            [(self.ring.as_uri(), line.removeprefix("note: ")) for line in lines[2:]],
        )

    def test_places_are_right_in_any_spelling_of_a_file(self):
        editor = self.start()
        path = self.folder / "my ring é.mlir"
        named = DEADLOCK.replace(
            "  step { store %in[0], %out[rank] }", '  lane @"é🙂" { step { store %in[0], %in[0] } }'
        )
        for text, expected in (
            ("\ufeff" + DEADLOCK.replace("\n", "\r\n"), "recv from (rank - 1)"),
            (DEADLOCK.replace("(rank - 1)", "(rank - 1) // why"), "recv from (rank - 1)"),
            (named.replace("%in[0] }", "%none[0] }"), "%none[0] } }"),
        ):
            with self.subTest(text):
                (finding,) = editor.check(path, text)
                self.assertEqual(marked(text, finding["range"]), expected)

    def test_more_ranks_are_tried_in_a_pause(self):
        editor = self.start(ranks="1-12")
        late = RIGHT.replace("%k < size - 1", "%k < size - 1 and %k < 9")
        self.assertEqual(editor.check(self.ring, late), [])
        (finding,) = editor.findings(self.ring)
        self.assertIn("with 11 ranks", finding["message"])

    def test_an_import_is_read_from_the_editor_and_else_from_disk(self):
        editor = self.start()
        (finding,) = editor.check(self.caller, CALLER)
        self.assertIn("ring.mlir", finding["message"])
        self.assertEqual(finding["range"]["start"]["line"], 0)

        self.ring.write_text(RIGHT)
        editor.tell("didSave", self.caller)
        self.assertEqual(editor.findings(self.caller), [])

        editor.type(self.ring, RIGHT.replace("%out[rank - %k]", "%out[rank + %k]"))
        (finding,) = editor.findings(self.caller)
        self.assertRegex(finding["message"], r"^ring.mlir:\d+: with 3 ranks")
        self.assertIn("@caller", marked(CALLER, finding["range"]))
        self.assertEqual(finding["relatedInformation"][0]["location"]["uri"], self.ring.as_uri())

        editor.type(self.ring, RIGHT.replace("recv from", "recv form"))
        (finding,) = editor.findings(self.caller)
        self.assertRegex(finding["message"], r"^ring.mlir:8: .*'from'")
        self.assertEqual(marked(CALLER, finding["range"]), 'sched.import "ring.mlir"')

        editor.tell("didClose", self.ring)
        self.assertEqual(editor.findings(self.caller), [])

    def test_imports_come_from_named_folders_and_the_built_in_schedules(self):
        (self.folder / "lib").mkdir()
        (self.folder / "lib" / "ring.mlir").write_text(RIGHT)
        editor = self.start("-I", self.folder / "lib")
        self.assertEqual(editor.check(self.caller, CALLER), [])
        self.assertEqual(editor.check(self.caller, (EXAMPLES / "by_rail.mlir").read_text()), [])

    def test_a_file_needs_no_algorithm_but_must_define_something(self):
        editor = self.start()
        helpers = (EXAMPLES.parent / "schedules" / "trees.mlir").read_text()
        self.assertEqual(editor.check(self.ring, helpers), [])
        (finding,) = editor.check(self.ring, "")
        self.assertIn("defines nothing", finding["message"])

    def test_every_keystroke_of_a_file_is_survived(self):
        editor = self.start(ranks="1-33")
        for end in range(len(DEADLOCK) + 1):
            editor.type(self.ring, DEADLOCK[:end])
            if end % 16 == 0:
                editor.findings(self.ring)
        (finding,) = editor.findings(self.ring)
        self.assertIn("deadlocks", finding["message"])

    def test_text_past_the_limits_is_an_error(self):
        editor = self.start()
        for text, message in (
            (RIGHT.replace("rank + 1", "(" * 100_000), "nest"),
            (RIGHT + " " * (4 << 20), "bytes"),
        ):
            (finding,) = editor.check(self.ring, text)
            self.assertIn(message, finding["message"])

    def test_it_outlives_what_it_does_not_understand(self):
        editor = self.start()
        editor.write(b"{not json")
        editor.notify("textDocument/didOpen", {"textDocument": 7})
        editor.tell("didClose", self.caller)
        self.assertEqual(editor.ask("textDocument/hover", {})["error"]["code"], -32601)
        self.assertEqual(editor.check(self.ring, RIGHT), [])

    def test_it_ends_with_its_editor_even_in_a_long_proof(self):
        editor = self.start(ranks="1-256")
        editor.check(self.ring, RIGHT)
        editor.server.stdin.close()
        self.assertEqual(editor.server.wait(PATIENCE), 1)

    def test_bad_usage(self):
        self.assert_error(ccc("lsp", "--ranks", "many"), 2, "many")


if __name__ == "__main__":
    unittest.main()
