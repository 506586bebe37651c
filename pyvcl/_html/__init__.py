"""The views that a notebook shows: plain HTML and SVG, without scripts or outside resources."""
