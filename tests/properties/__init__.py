"""Seeded tests against a naive second reading of the model, which shares no code with ukernel."""
