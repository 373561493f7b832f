"""python -m robot_bridge.profiles NAME prints a profile, checked and complete, as JSON."""

import json
import sys

from model_kit.errors import SetupError
from robot_bridge.profiles.schema import load_profile

if __name__ == "__main__":
    try:
        print(json.dumps(load_profile(sys.argv[1])))
    except SetupError as error:
        sys.exit(str(error))
