"""Outlier screening of metabolomics batches against a reference cohort."""

__version__ = "0.1.0"
