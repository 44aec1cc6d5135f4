from ukernel.teaching import configure_nbgrader

c = get_config()
c.CourseDirectory.course_id = "ukernel"
configure_nbgrader(c, seconds=30)
