"""What the bridge brings to each conversation: a persona, an activity, and its profiles."""

import logging
import os

from robot_bridge.errors import BridgeError
from robot_bridge.profile import COMPILED, SHIPPED, compiled, read_profile

MYPY = False
if MYPY:
    import argparse
    from typing import Any

log = logging.getLogger(__name__)

# The server's own checks, so that a mistake names its line before the robot is reached.
_CHECKER = "empathos.cli.equipment"


class Outfit(object):
    def __init__(self, options, profile):
        # type: (argparse.Namespace, dict[str, Any]) -> None
        self._folder = os.path.dirname(os.path.expanduser(options.profile))
        self.profile, self._silence_ms = profile, options.silence_ms
        self._profiles = {profile["name"]: profile}
        given = (("persona", options.persona), ("activity", options.activity))
        self._job = {kind: compiled(name, _CHECKER, kind) for kind, name in given if name}

    def profile_for(self, session):
        # type: (dict[str, Any]) -> dict[str, Any]
        """The one that its condition names, if this bridge has it."""
        name = (session.get("condition") or {}).get("profile") or self.profile["name"]
        if name not in self._profiles:
            self._profiles[name] = self._find(name)
        return self._profiles[name]

    def equipment(self, profile):
        # type: (dict[str, Any]) -> dict[str, Any]
        """As the server takes it."""
        return dict(self._job, profile=profile["name"])

    def silence_ms(self, profile):
        # type: (dict[str, Any]) -> int | None
        return self._silence_ms or profile["silence_ms"]  # type: ignore[no-any-return]

    def _find(self, name):
        # type: (str) -> dict[str, Any]
        """A shipped one, or a file of that name beside the bridge's own."""
        stem = os.path.join(self._folder, os.path.basename(name))
        source = name if name in SHIPPED else stem + ".yaml"
        try:
            return read_profile(stem + COMPILED if os.path.isfile(stem + COMPILED) else source)
        except BridgeError as error:
            log.warning("Going on without the profile of this study's condition. %s", error)
            return self.profile
