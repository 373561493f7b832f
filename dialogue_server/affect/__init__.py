"""Emotion labels, their points on the circumplex, and the fusion of words with voice."""
