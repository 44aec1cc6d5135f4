"""Objects, pointers and addresses, and the rules that an access must keep."""
