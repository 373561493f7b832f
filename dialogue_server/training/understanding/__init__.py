"""Fitting and scoring the heads for commands, activities' answers and memories."""
