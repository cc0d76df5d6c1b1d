"""Mends two emulators that fail the peers and the official providers at random. Python loads it from `PYTHONPATH`."""

import os
import sys


def mend_google() -> None:
    """One ID in forty is past 2^63, which the provider cannot read."""
    import secrets

    from gcplocal import utils

    utils.gcp_id = lambda: str(10**18 + secrets.randbelow(2**63 - 10**18))


def mend_aws() -> None:
    """OpenTofu can lose a body that comes apart from its headers. It then takes its DynamoDB lock twice."""
    from werkzeug.serving import WSGIRequestHandler

    WSGIRequestHandler.wbufsize = -1


programs = {os.path.basename(word) for word in sys.orig_argv[:2]}
if "gcplocal" in programs:
    mend_google()
if "moto_server" in programs:
    mend_aws()
