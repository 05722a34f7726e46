"""run_page.py PAGE: runs the page's console blocks, and compares what they print.

A line of `...` stands for any lines.
"""

import re
import subprocess
import sys
from pathlib import Path

blocks = re.findall(r"```console\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL)
commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.MULTILINE)
for command, shown in commands:
    printed = subprocess.run(
        command,
        shell=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    ).stdout
    pattern = "(?:.*\n)*".join(map(re.escape, shown.split("...\n")))
    if not re.fullmatch(pattern, printed):
        sys.exit(f"$ {command}\nprinted:\n{printed}\nbut the page shows:\n{shown}")
print(f"ran {len(commands)} commands")
