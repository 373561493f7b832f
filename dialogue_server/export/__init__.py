"""The records as tables, ELAN files and reports."""
