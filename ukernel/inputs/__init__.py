"""The inputs that a function is run on: by default, as a user chose them, or as a sample."""
