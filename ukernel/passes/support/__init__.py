"""What the passes share. Nothing here is a pass that `%opt` can name."""
