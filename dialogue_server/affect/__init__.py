"""Emotion labels, their places on the circumplex, and the fusion of words with voice."""
