"""What the extractor keeps of a line that it has read."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Line:
    """What one speaker said at one go."""

    clauses: list[str]
    meanings: np.ndarray  # a row for each clause
    word_states: np.ndarray  # a row for each content word, less what the whole line shares
    stems: frozenset[str]  # of those words
