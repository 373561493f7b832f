"""Fitting and scoring the voice estimator."""
