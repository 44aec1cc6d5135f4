import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "adding-an-op.md"


def test_the_example_op_works():
    """In a process of its own, since an op stays registered."""
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(examples) == 2
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(examples)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
