"""The enumerator runs a program on every input and every choice, many at once in NumPy arrays.

Each execution is a row, and each live value a column. A branch parts the rows, and a freeze forks a
row into one for each number that it may give. Start reading at search.py, then rows.py.
"""
