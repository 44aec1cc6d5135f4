import pytest

from cell_samples import DOUBLE, ENDLESS_WORK

# It works until the kernel is interrupted, so that no test depends on the machine's speed.
IN_PYTHON = f"""\
import ukernel
program = ukernel.parse({ENDLESS_WORK.partition(chr(10))[2]!r})
program.behaviors(effort=1e6, engine="enumerate")[()]
"""


@pytest.mark.parametrize("cell", [ENDLESS_WORK, IN_PYTHON], ids=["ir", "python"])
def test_long_work_reports_progress_and_can_be_interrupted(kernel, cell):
    def interrupt_at_the_bar(message):
        if message["msg_type"] == "comm_open":
            kernel.manager.interrupt_kernel()

    outputs = kernel.run(cell, interrupt_at_the_bar, cell_id="long")
    assert outputs.error == "Interrupted. Your programs and variables are still here."
    assert len(outputs.of_type("comm_open")) == len(outputs.of_type("comm_close")) == 1
    assert not outputs.of_type("display_data") and not outputs.of_type("stream")
    assert "Behaviors of @f" in kernel.run(DOUBLE).text
