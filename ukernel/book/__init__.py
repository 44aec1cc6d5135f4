"""The lessons as static pages and as slides, made from their stored outputs."""
