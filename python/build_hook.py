"""Puts the SQLite library into the wheel: the one that WINDROW_LIBRARY names, or one built by cargo."""

import json
import os
import shutil
import subprocess
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = os.environ.get("WINDROW_LIBRARY") or build_library(self.root)
        # pip's own tags know a 32-bit system on a 64-bit kernel. The library makes no manylinux promise.
        platform = next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))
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
