"""The correction for regulators that hide each other's links, from the InferenceData alone."""
