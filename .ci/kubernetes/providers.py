"""Runs Terraform with one build or another of the Kubernetes provider."""

import os
import subprocess
from pathlib import Path

OFFICIAL_VERSIONS = ("3.1.0", "2.33.0")
CACHE = Path(os.environ.get("TERRANE_LAB", Path.home() / ".cache/terrane-lab"))


def official(version: str) -> Path:
    """The official plugin, from conda-forge."""
    prefix = CACHE / f"kubernetes-provider-{version}"
    pattern = f"plugins/registry.terraform.io/hashicorp/kubernetes/{version}/*/terraform-provider-kubernetes*"
    if not any(prefix.glob(pattern)):
        subprocess.run(["micromamba", "create", "-yq", "--no-deps", "-p", prefix, "-c", "conda-forge",
                        f"terraform-provider-kubernetes={version}"], check=True)
    return next(prefix.glob(pattern))


class Terraform:
    """Needs no `init`, so one folder can pass from provider to provider."""

    def __init__(self, plugin: Path, home: Path, version: str = OFFICIAL_VERSIONS[0]):
        home.mkdir()
        (home / f"terraform-provider-kubernetes_v{version}").symlink_to(plugin.resolve())
        settings = home / "cli.tfrc"
        settings.write_text(f'provider_installation {{\n  dev_overrides {{ "hashicorp/kubernetes" = "{home}" }}\n}}\n')
        self.environment = {**os.environ, "TF_CLI_CONFIG_FILE": str(settings), "TF_INPUT": "0",
                            "CHECKPOINT_DISABLE": "1", "TF_LOG_SDK": "off", "GOGC": "400"}

    def run(self, folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["terraform", *arguments, "-no-color"], cwd=folder, env=self.environment,
                              text=True, capture_output=True, check=False)
