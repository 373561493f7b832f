"""Fitting and scoring the judge of whether a person has finished speaking."""
