"""LLVM's real pipeline, with meaning: which step changed what a program does, and by what right.

| `stages.py` | The module as each pass left it, and what differs from the one before |
| `steps.py` | Whether each step refines |
| `story.py` | What the program does along the way, and the steps at which that changes |
| `losses.py` | The tests, loops and calls that a step removes |
| `face_value.py` | The program with its promises ignored |
| `view.py`, `wording.py`, `diff.py`, `glossary.py` | All that as a document |
| `result.py` | The public function and its result |
"""
