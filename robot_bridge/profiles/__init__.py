"""Profiles: how a robot shows each feeling. Python 3 reads and checks them for the bridge."""
