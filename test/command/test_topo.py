"""`ccc topo` and `ccc draw`, as a user runs them."""

import json
import unittest
import xml.etree.ElementTree as ET

from test_command import Base, ccc

SHIPPED = {"dgx-1": 4, "dgx-a100": 8, "dgx-h100": 8, "mi250x": 4, "mi300x": 8}
SVG = "{http://www.w3.org/2000/svg}"


class Topo(Base):
    def output(self, *arguments, **environment):
        result = ccc(*arguments, **environment)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def report(self, *arguments, **environment):
        return json.loads(self.output("topo", "--json", *arguments, **environment))

    def file(self, text):
        path = self.folder / "node.xml"
        path.write_text(text)
        return path

    def test_the_tree_and_the_matrix(self):
        text = self.output("topo", "dgx-1")
        self.assertRegex(text, r"\|  \|- GPU 0 +0000:12:00.0 +12 GB/s +sm_70, GPUDirect\n")
        self.assertRegex(text, r"\nGPU 0 +- +NVL 40 +NVL 20 +NVL 20 +NVL 40 +NVB 40 +NVB 20")
        self.assertRegex(text, r"\nNIC 0 +PIX 12\* +PIX 12\* +PHB 12 +PHB 12 +SYS 6 ")

    def test_the_settings_decide_gpu_direct_and_relays(self):
        def paths(**environment):
            return self.report("dgx-1", **environment)["paths"]

        self.assertEqual(sum(path["gpu_direct"] for path in paths()), 8)
        wider = paths(CCC_GPU_DIRECT_DISTANCE="phb", CCC_PEER_DISTANCE="nvl")
        self.assertEqual(sum(path["gpu_direct"] for path in wider), 16)
        self.assertNotIn("NVB", [path["distance"] for path in wider])

    def test_shipped_nodes_round_trip_and_draw(self):
        for name, nics in SHIPPED.items():
            with self.subTest(name):
                report = self.report(name)
                self.assertEqual((len(report["gpus"]), len(report["nics"])), (8, nics))
                copy = self.file(self.output("topo", "--xml", name))
                self.assertEqual(self.report(copy) | {"name": name}, report)
                self.output("draw", name, "-o", self.folder / "node.svg")
                labels = [
                    text.text for text in ET.parse(self.folder / "node.svg").iter(f"{SVG}text")
                ]
                self.assertLessEqual({"GPU 7", f"NIC {nics - 1}"}, set(labels))

    def test_this_node_round_trips(self):
        report = self.report()
        self.assertTrue(report["cpus"][0]["threads"])
        copy = self.file(self.output("topo", "--xml"))
        self.assertEqual(self.report(copy) | {"name": "this node"}, report)
        self.assertEqual(self.report(CCC_TOPO_FILE=str(copy)), report)

    def test_the_overlay_applies_only_without_an_argument(self):
        overlay = str(self.file('<system><cpu numaid="77"/></system>'))
        for arguments, expected in (((), True), (("dgx-1",), False)):
            cpus = self.report(*arguments, CCC_TOPO_FILE=overlay)["cpus"]
            self.assertEqual(77 in [cpu["numa_node"] for cpu in cpus], expected)

    def test_names_stay_text(self):
        net = '<net name="&lt;a&gt;&amp;&quot;é"/>'
        path = self.file(f"<system><cpu><nic>{net}</nic></cpu></system>")
        name = '<a>&"é'
        self.assertEqual(self.report(path)["nics"][0]["name"], name)
        self.assertIn(name, ET.fromstring(self.output("draw", path)).itertext())
        written = ET.fromstring(self.output("topo", "--xml", path))
        self.assertEqual(written.find(".//net").get("name"), name)

    def test_bad_input(self):
        path = self.file("<system>\n  <cpu numaid=0/>")
        picture = self.folder / "node.svg"
        self.assert_error(ccc("topo", path), 2, f"{path}:2:15: malformed XML")
        self.assert_error(ccc("topo", CCC_TOPO_FILE=str(path)), 2, f"{path}:2:15")
        self.assert_error(ccc("draw", path, "-o", picture), 2, f"{path}:2:15")
        self.assertFalse(picture.exists())
        self.assert_error(ccc("topo", "dgx-2"), 2, "the shipped nodes are dgx-1")
        self.assert_error(ccc("topo", self.folder), 2, "cannot read")
        self.assert_error(ccc("topo", "--json", "--xml"), 2, "excludes")
        self.assert_error(ccc("draw", "dgx-1", "-o", self.folder / "no" / "a.svg"), 1, "a.svg")


if __name__ == "__main__":
    unittest.main()
