"""Draws the README's picture from real output. Run it from the repository's root."""

import io
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

COMMAND = ["lint", "examples/elementwise_loss.py"]
# Rich's own template loads a web font, which an image in a README may not do.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix {{
  font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px;
}} {styles}</style>
<defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></svg>
"""

command = [sys.executable, "-m", "ctlflow", *COMMAND, "--no-cache", "--color", "always"]
run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
console = Console(record=True, width=82, file=io.StringIO())
console.print(
    f"$ ctlflow {' '.join(COMMAND)}", Text.from_ansi(run.stdout), sep="\n", highlight=False
)
picture = console.export_svg(title="", code_format=TEMPLATE, unique_id="lint")
Path("docs/lint.svg").write_text(picture, encoding="utf-8")
