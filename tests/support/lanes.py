"""Which worker of `make test` runs each file, and in what order.

- live: holds a whole set of models, or plays speech in real time. One file at a time.
- plain: has stand-ins for the models, but may have timeouts.
- patient: only computes, so it can wait for whatever time the other two leave idle.
"""

import os
from collections import defaultdict

import pytest
from xdist.scheduler import LoadGroupScheduling

LANES = ["live", "plain", "patient"]
# These do not use the shared server, so they run before it takes its 2 GB.
_LIVE = ["fleet", "agent", "commands", "walkthrough", "turn_ends", "first_visit", "simulator"]
# So that no long file is left for the end.
_LONGEST = ["safety", "training", "cause_training", "voice_training", "understanding"]
_FIRST = [f"test_{name}" for name in (*_LIVE, *_LONGEST)]
_WITH_TIMEOUTS = {"store", "either_store"}


def _lane_of(path, fixtures):
    if path.stem.removeprefix("test_") in _LIVE or {"empathos_venue", "simulate"} & fixtures:
        return "live"
    return "patient" if "models" in path.parts[-3:] and not _WITH_TIMEOUTS & fixtures else "plain"


def arrange(items):
    fixtures = defaultdict(set)
    for item in items:
        fixtures[item.path].update(item.fixturenames)
    lanes = {path: _lane_of(path, used) for path, used in fixtures.items()}

    def place(item):
        rank = _FIRST.index(item.path.stem) if item.path.stem in _FIRST else len(_FIRST)
        return LANES.index(lanes[item.path]), rank

    items.sort(key=place)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(f"{lanes[item.path]} {item.path.stem}"))


def give_way_if_patient():
    if os.environ.get("TEST_LANES") == "patient":
        os.nice(19)


class LaneScheduling(LoadGroupScheduling):
    """A worker takes the next file of the lanes that its TEST_LANES names, or else stops."""

    def _assign_work_unit(self, node):
        named = node.gateway.spec.env.get("TEST_LANES")
        lanes = named.split(",") if named else LANES
        if group := next((g for g in self.workqueue if g.split()[0] in lanes), None):
            self.workqueue.move_to_end(group, last=False)
            super()._assign_work_unit(node)
        else:
            node.shutdown()
