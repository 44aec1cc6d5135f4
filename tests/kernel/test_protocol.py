import json
import sys

import jupyter_kernel_test

from cell_samples import DOUBLE, PAIR
from ukernel.cli.classroom import install_kernel


class TestProtocol(jupyter_kernel_test.KernelTests):
    kernel_name = "ukernel"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "print('hello, world')"
    code_stderr = "import sys; print('oops', file=sys.stderr)"
    completion_samples = ({"text": "%opt dc", "matches": {"dce"}},)
    complete_code_samples = (DOUBLE, PAIR, "%opt licm", "1 + 1")
    incomplete_code_samples = ("define i8 @f() {", "%%ir", "define void @src() {}", "if True:")
    invalid_code_samples = (DOUBLE + "}", "import = 7q")
    code_page_something = "%opt?"
    code_generate_error = "define i8 @f("
    code_execute_result = ({"code": "6 * 7", "result": "42"},)
    code_display_data = ({"code": DOUBLE, "mime": "text/html"},)
    code_history_pattern = "6 *"
    # For a range, IPython numbers the current session 0, which this suite does not accept.
    supported_history_operations = ("tail", "search")
    code_inspect_sample = "%help udiv"
    code_clear_output = "from IPython.display import clear_output; clear_output()"


def test_an_installed_kernelspec_names_this_python(tmp_path):
    folder = install_kernel(prefix=str(tmp_path))
    assert folder == tmp_path / "share/jupyter/kernels/ukernel"
    argv = json.loads((folder / "kernel.json").read_text())["argv"]
    assert argv[:3] == [sys.executable, "-m", "ukernel.kernel"]
