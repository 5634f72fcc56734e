"""The files that the demo offers to search with. They are not in its library."""

NOISE, LABEL, FIGURE = "mystery-noise.wav", "label.jpg", "figure.jpg"
TITLES = {NOISE: "mystery noise", LABEL: "label photo", FIGURE: "figure photo"}
