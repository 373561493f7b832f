"""Fitting and scoring the fusion of words and voice."""
