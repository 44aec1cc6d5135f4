"""Turns the plan of one lane into the plan of a group of lanes in lockstep."""
