"""Prints the arguments, each NAME or NAME==VERSION, that this Python does not have."""

import sys
from importlib import metadata

for requirement in sys.argv[1:]:
    name, _, version = requirement.partition("==")
    if not any(version in ("", found.version) for found in metadata.distributions(name=name)):
        print(requirement)
