"""LLVM's attributes and metadata. Each is a promise, and to break it gives poison or UB."""
