"""Prints `crate` and then `crate feature` for each feature, for every crate of the workspace."""

import json
import subprocess

METADATA_COMMAND = ["cargo", "metadata", "--locked", "--no-deps", "--format-version", "1"]

for crate in json.loads(subprocess.check_output(METADATA_COMMAND))["packages"]:
    for feature in ["", *sorted(crate["features"].keys() - {"default"})]:
        print(crate["name"], feature)
