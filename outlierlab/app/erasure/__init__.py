"""Erasing a patient."""
