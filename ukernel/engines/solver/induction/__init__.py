"""Proves refinement for any number of trips, by induction over a loop of each side.

The field calls this a *simulation proof* over *cut points*. In the order in which to read them:

- segments.py runs a program from one cut point to the next;
- state.py has the two sides and their variables there, and footprint.py what a loop may change;
- invariant.py has the facts that an invariant is made of;
- proof.py checks a proof, and says why the check is sound;
- houdini.py guesses one, and search.py tries a few ways of guessing;
- leads.py turns a failed step into an input, and wording.py a proof into the learner's names.
"""
