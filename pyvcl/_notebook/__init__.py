"""A notebook's magics, and its views: plain HTML and SVG, without scripts or outside resources."""
