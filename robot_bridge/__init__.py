"""The robot's side. Runs on Python 2.7 and 3 with qi and websocket-client alone."""
