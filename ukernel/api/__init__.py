"""The public API: programs, and the results that they give. Each draws itself in a notebook."""
