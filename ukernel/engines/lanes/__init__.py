"""Turns the plan of one lane into the plan of a group of lanes, as a GPU runs them (SIMT).

The result is an ordinary plan, so the engines need know nothing about lanes.
"""
