"""The small sentence encoders that affect, causes and safety share."""
