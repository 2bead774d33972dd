"""The list of detectors."""
