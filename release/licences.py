#!/usr/bin/env python3
"""Prints the notices of the libraries in a release, and fails if a licence is not a permissive one."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = ["terrane", "terrane-provider-kubernetes", "terrane-provider-crusoe"]
PACKAGES = [f"--package={name}" for name in SHIPPED]
PERMISSIVE = {"Apache-2.0", "BSD-3-Clause", "BSL-1.0", "bzip2-1.0.6", "CDLA-Permissive-2.0", "ISC", "MIT", "Unicode-3.0", "Zlib"}
# These give their licence as a file alone.
UNNAMED = {"libyaml-safer": "MIT"}
NOTICE = re.compile(r"(?i)(un)?licen[sc]e|copying|copyright|notice")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, text=True)


def is_permissive(words: list[str]) -> bool:
    """Takes an SPDX expression off the front of `words`, up to a closing bracket."""
    choices = [True]
    while words and (word := words.pop(0)) != ")":
        if word in ("OR", "/"):
            choices.append(True)
        elif word == "WITH":
            words.pop(0)
        elif word != "AND":
            choices[-1] &= is_permissive(words) if word == "(" else word in PERMISSIVE
    return any(choices)


def libraries() -> list[dict[str, Any]]:
    """Those that are linked on any platform."""
    tree = cargo("tree", *PACKAGES, "--target=all", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in packages if it["source"] and (it["name"], f"v{it['version']}") in linked]


def notices() -> str:
    users: dict[str, list[str]] = defaultdict(list)
    for library in libraries():
        name = f"{library['name']} {library['version']}"
        licence = library["license"] or UNNAMED.get(library["name"], "none")
        if not is_permissive(re.findall(r"[()/]|[^\s()/]+", licence)):
            sys.exit(f"{name} has the licence {licence}, which {Path(__file__).name} does not list as permissive.")
        # Some bring a C library, whose notice is in a folder of its own.
        files = sorted(Path(library["manifest_path"]).parent.rglob("*"))
        texts = [it.read_text(errors="replace").strip() for it in files if it.is_file() and NOTICE.match(it.name) and it.suffix != ".rs"]
        for text in dict.fromkeys(texts or [f"By {', '.join(library['authors']) or 'its authors'}, under {licence}."]):
            users[text].append(f"{name} ({licence})")
    return "".join("\n".join(["=" * 78, *names, "", text, "", ""]) for text, names in users.items())


if __name__ == "__main__":
    print(notices(), end="")
