"""From files and frames to labelled samples: formats, grid, layout, labels, design."""
