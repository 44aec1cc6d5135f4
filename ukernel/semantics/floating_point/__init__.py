"""IEEE floats as meanings see them: their arithmetic, their NaNs and the fast-math flags."""
