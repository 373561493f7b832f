"""Fitting and scoring the detector and the clause screen."""
