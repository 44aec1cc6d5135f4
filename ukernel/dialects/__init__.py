"""The ops: shared meanings, and a file per dialect that gives each its form and traits."""
