"""What can be told of values, and of UB, without running the program."""
