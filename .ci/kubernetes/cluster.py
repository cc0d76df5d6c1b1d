"""The lab's API server, and which of its objects a resource stands for."""

import json
import os
import re
import ssl
import sys
import time
import urllib.error
import urllib.request
from functools import cache
from pathlib import Path
from typing import Any

LAB = Path(__file__).resolve().parents[3] / "shared/lab"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# Types whose names do not spell their kind.
KINDS = {"defaultserviceaccount": "serviceaccount", "configmapdata": "configmap", "nodetaint": "node"}


def start() -> None:
    """Runs this program again beside a new cluster, unless it has one. Nothing can be downloaded there."""
    if "LAB_KUBE_HOST" not in os.environ:
        os.execv(LAB, [LAB, "run", "readypods", "--", sys.executable, *sys.argv])


@cache
def trust() -> ssl.SSLContext:
    return ssl.create_default_context(cafile=os.environ["LAB_CA"])


def call(path: str, method: str = "GET", body: Any = None, accept: str = "application/json") -> Any:
    """The answer, or None for a 404."""
    headers = {"Authorization": f"Bearer {os.environ['LAB_KUBE_TOKEN']}", "Accept": accept,
               "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    request = urllib.request.Request(os.environ["LAB_KUBE_HOST"] + path, body and json.dumps(body).encode(),
                                     headers, method=method)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust()))
    try:
        return json.load(opener.open(request, timeout=60))
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise
        return None


def keep_nodes_alive() -> None:
    """Stands in for their kubelets. Without them, the server taints nodes after a minute."""
    while not time.sleep(15):
        for node in call("/api/v1/nodes")["items"]:
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            conditions = [{**it, "lastHeartbeatTime": now} for it in node["status"].get("conditions", [])]
            call(f"/api/v1/nodes/{node['metadata']['name']}/status", "PATCH", {"status": {"conditions": conditions}})


def collections() -> dict[str, str]:
    """For each kind in lower case, its path in the preferred version."""
    found: dict[str, str] = {}
    for root in ("/api", "/apis"):
        for group in call(root, accept=DISCOVERY)["items"]:
            for version in group["versions"]:
                base = "/".join(filter(None, [root, group["metadata"].get("name"), version["version"]]))
                for entry in version.get("resources", []):
                    scope = "/namespaces/{namespace}" if entry["scope"] == "Namespaced" else ""
                    found.setdefault(entry["responseKind"]["kind"].lower(), f"{base}{scope}/{entry['resource']}")
    return found


def object_path(type_name: str, attributes: dict[str, Any], known: dict[str, str]) -> str | None:
    if type_name == "kubernetes_manifest":
        manifest = attributes["object"]["value"]
        kind, metadata = manifest["kind"], manifest["metadata"]
    else:
        spelled = re.sub(r"^kubernetes_|_v\d(beta\d)?|_", "", type_name)
        kind, metadata = attributes.get("kind") or KINDS.get(spelled, spelled), attributes["metadata"][0]
    collection = known.get(kind.lower())
    return collection and f"{collection.format(namespace=metadata.get('namespace') or 'default')}/{metadata['name']}"
