import time

import pytest

from cell_samples import DOUBLE, ENDLESS_WORK, TWO_QUOTIENTS

# It works until the kernel is interrupted, so that no test depends on the machine's speed.
IN_PYTHON = f"""\
import ukernel
program = ukernel.parse({ENDLESS_WORK.partition(chr(10))[2]!r})
program.behaviors(effort=1e6, engine="enumerate")[()]
"""
IN_Z3 = f"%%ir --effort 100000 --engine solve\n{TWO_QUOTIENTS}"
INTERRUPTED = "Interrupted. Your programs and variables are still here."


@pytest.mark.parametrize("cell", [ENDLESS_WORK, IN_PYTHON, IN_Z3], ids=["ir", "python", "z3"])
def test_long_work_reports_progress_and_can_be_interrupted(kernel, cell):
    def interrupt_at_the_bar(message):
        if message["msg_type"] == "comm_open":
            kernel.manager.interrupt_kernel()

    outputs = kernel.run(cell, interrupt_at_the_bar, cell_id="long")
    assert outputs.error == INTERRUPTED
    assert len(outputs.of_type("comm_open")) == len(outputs.of_type("comm_close")) == 1
    assert not outputs.of_type("display_data") and not outputs.of_type("stream")
    assert "Behaviors of @f" in kernel.run(DOUBLE).text


@pytest.mark.parametrize("delay", [0, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("cell", [IN_Z3, "import time; time.sleep(1000)"], ids=["z3", "python"])
def test_a_burst_of_interrupts_gives_one_line_and_frees_z3(kernel, cell, delay):
    def interrupt_again_and_again(message):
        if message["msg_type"] == "execute_input":
            time.sleep(delay)
            for _ in range(5):
                kernel.manager.interrupt_kernel()
                time.sleep(0.002)

    outputs = kernel.run(cell, interrupt_again_and_again)
    assert outputs.error == INTERRUPTED
    assert not outputs.of_type("stream")
    assert kernel.run("import z3; z3.Z3_get_estimated_alloc_size() < 2**22").value == "True"
