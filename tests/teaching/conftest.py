# Its notebooks are homework, and no lessons for nbval to run.
collect_ignore = ["released"]
