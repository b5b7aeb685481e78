"""InferenceData in and out, dense traces, diagnostics and the edge table."""
