c = get_config()
# JupyterLab shows the formgrader in a frame, which JupyterHub would forbid.
c.ServerApp.tornado_settings = {"headers": {"Content-Security-Policy": "frame-ancestors 'self'"}}
