"""`torchrun -m ccc.torch SCRIPT...` runs a script with the backend registered.

It is for a PyTorch that does not look for backends among entry points.
"""

import runpy
import sys
from pathlib import Path

if len(sys.argv) < 2:
    print("usage: torchrun [OPTION...] -m ccc.torch SCRIPT [ARGUMENT...]", file=sys.stderr)
    sys.exit(2)
del sys.argv[0]
sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
runpy.run_path(sys.argv[0], run_name="__main__")
