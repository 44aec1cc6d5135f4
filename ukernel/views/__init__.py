"""Pictures and prose.

A *view* is a function from a result to a document: a list of paragraphs, tables, listings and
pictures (`document.py`). `html.py` and `text.py` draw any document, so no view knows where it will
be shown. docs/contributing.md shows how to add one.
"""
