c = get_config()
# Over TCP, any other account on the machine could listen to a kernel's code and output.
c.KernelManager.transport = "ipc"
# The environment is not theirs to install into.
c.LabApp.extension_manager = "readonly"
