"""Importing this fills the table of commands. %help lists them in this order."""

# ruff: noqa: F401, I001
import ukernel.kernel.cell_commands
import ukernel.kernel.program_commands
import ukernel.kernel.setting_commands
import ukernel.kernel.lab_commands
import ukernel.kernel.verifier_commands
import ukernel.kernel.lane_commands
import ukernel.kernel.course_commands
import ukernel.kernel.reference_commands
