"""Checking a robot before its first conversation."""
