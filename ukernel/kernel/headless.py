"""The kernel's shell with no kernel around it, for the grader to run cells in isolation."""

import os
import sys
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from ukernel.kernel import magics
from ukernel.teaching.isolation import isolate
from ukernel.teaching.worker import serve, shortened


def main(folder: Path, home: str) -> None:
    os.environ["NBGRADER_EXECUTION"] = "autograde"
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=home)
    magics.load(shell, detect_ir=True)

    def run(cell: str) -> list[str]:
        # The student's files become importable only now, once `serve` has isolated the process.
        if str(folder) not in sys.path:
            os.chdir(folder)
            sys.path.insert(0, str(folder))
        with capture_output() as captured:
            done = shell.run_cell(cell)
        error = done.error_before_exec or done.error_in_exec
        failure = ["", ""] if error is None else [type(error).__name__, str(error)]
        result = "" if done.result is None else repr(done.result)
        # With an error, IPython has printed a traceback.
        printed = captured.stdout if error is None else ""
        return [*map(shortened, (printed, captured.stderr, result, *failure))]

    # Notebooks stay unreadable, since they hold the hidden tests.
    files = [each for each in (folder, *folder.rglob("*")) if each.suffix != ".ipynb"]
    serve(run, gigabytes=1, confine=lambda: isolate(files))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
