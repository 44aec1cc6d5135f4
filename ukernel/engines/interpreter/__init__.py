"""The interpreter that both engines share, and its memory of concrete cells."""
