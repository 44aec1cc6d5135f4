import os

c = get_config()
c.CourseDirectory.student_id = os.environ["JUPYTERHUB_USER"]
