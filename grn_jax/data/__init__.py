"""Files and frames in; time courses, link constraints and gold standards out."""
