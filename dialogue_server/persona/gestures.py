"""The gestures that any robot is asked for, by the server or by a lab's script."""

from typing import Literal

Gesture = Literal["explain", "celebrate", "nod", "comfort", "soothe"]
