"""Puts the SQLite library into the wheel: the one that WINDROW_LIBRARY names, or one built by cargo."""

import json
import os
import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = os.environ.get("WINDROW_LIBRARY") or build_library(self.root)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["force_include"][library] = "windrow/windrow.so"
        # SQLite loads the library, not Python, so one wheel serves every Python.
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False


def build_library(root: str) -> str:
    if not shutil.which("cargo"):
        raise RuntimeError("building Windrow needs Rust: install it, or install a ready-made wheel")
    command = ["cargo", "build", "--release", "--locked", "-p", "windrow-sqlite"]
    output = subprocess.check_output([*command, "--message-format=json-render-diagnostics"], cwd=root)
    return next(
        str(message["filenames"][0])
        for message in map(json.loads, output.splitlines())
        if message["reason"] == "compiler-artifact" and message["target"]["name"] == "windrow_sqlite"
    )
