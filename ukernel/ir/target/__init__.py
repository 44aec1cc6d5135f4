"""What a module says of the machine that runs it, and of the libraries there."""
