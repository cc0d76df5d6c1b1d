"""Where two JSON documents differ."""

import json
from collections.abc import Iterator
from typing import Any

ABSENT = "(absent)"


def differences(theirs: Any, ours: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each path, with both values."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in sorted(theirs.keys() | ours.keys()):
            yield from differences(theirs.get(key, ABSENT), ours.get(key, ABSENT), f"{path}.{key}")
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, pair in enumerate(zip(theirs, ours)):
            yield from differences(*pair, f"{path}[{index}]")
    elif theirs != ours:
        yield path.lstrip("."), f"official {json.dumps(theirs)[:300]}, ours {json.dumps(ours)[:300]}"
