"""docs/adding-an-op.md is true: its examples run, and an op lives in one file."""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "adding-an-op.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


def run(code):
    """In a process of its own, since an op stays registered."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_example_ops_work_in_a_script():
    assert len(EXAMPLES) == 4
    run("\n".join(EXAMPLES))


def test_the_example_ops_are_found_in_a_file_of_their_own(tmp_path):
    (tmp_path / "toy.py").write_text("\n".join(EXAMPLES[0::2]))
    placing = f"import ukernel.dialects; ukernel.dialects.__path__.append({str(tmp_path)!r})"
    run("\n".join([placing, *EXAMPLES[1::2]]))
