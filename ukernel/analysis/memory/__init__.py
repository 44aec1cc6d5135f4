"""What pointers may point to, and what a function does through them."""
