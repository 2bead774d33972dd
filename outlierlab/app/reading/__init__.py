"""Reads the tables that labs have, and matches their features to a cohort's."""

from outlierlab.app.reading.fields import parse_sample_field
from outlierlab.app.reading.matching import FeatureMatch, Matched, match_features
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.reader import Reading, read_table

__all__ = ["FeatureMatch", "Matched", "ReadOptions", "Reading", "match_features", "parse_sample_field", "read_table"]
