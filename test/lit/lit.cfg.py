"""Runs the RUN lines of the files here. test/lit/CMakeLists.txt gives the paths."""

import os
import subprocess
import sys

import lit.formats

config.name = "ccc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(lit_config.params["build"], "test", "lit")

project = os.path.dirname(os.path.dirname(config.test_source_root))
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(lit_config.params["build"], "bin"),
        lit_config.params["llvm_tools"],
        os.environ["PATH"],
    ]
)
config.environment["CCC_CONFIG_FILE"] = os.devnull
# `%exits 2 COMMAND` passes if COMMAND exits with status 2, and merges its stderr.
config.substitutions.append(("%exits", f"bash {config.test_source_root}/Inputs/exits"))
config.substitutions.append(("%project", project))
config.substitutions.append(("%build", lit_config.params["build"]))

# `%builtin TARGET` prints a code object of the built-in bundle. A test that uses it requires
# builtin-TARGET, which CCC_GPU_TARGETS may have left out.
reader = os.path.join(project, "test", "kernels", "code_objects.py")
bundle = os.path.join(lit_config.params["build"], "share", "ccc", "builtin.cccb")
config.substitutions.append(("%builtin", f"{sys.executable} {reader} {bundle}"))
targets = subprocess.check_output([sys.executable, reader, bundle], text=True).split()
config.available_features.update(f"builtin-{target}" for target in targets)
