"""What the detector adds to a turn: `python -m benchmarks.detector_time`, on EMPATHOS_DATA."""

import time

import numpy as np

from dialogue_server.models import load_detector
from dialogue_server.settings import Settings
from dialogue_server.training.corpora import empathetic_dialogues, turn_pairs


def main() -> None:
    settings = Settings()
    detector, seconds = load_detector(settings), []
    for turn in turn_pairs(empathetic_dialogues(settings.data, "valid"))[:300]:
        start = time.perf_counter()
        detector.concern(*turn)
        seconds.append(time.perf_counter() - start)
    median, slow = 1000 * np.percentile(seconds, [50, 95])
    print(f"{len(seconds)} turns: {median:.0f} ms at the median, {slow:.0f} at the 95th percentile")


if __name__ == "__main__":
    main()
