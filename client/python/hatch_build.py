"""Builds the Go binary into the wheel. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so one Linux wheel serves glibc and musl alike.
PLATFORM_TAGS = {
    ("linux", "amd64"): "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}


class BundleServer(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("Building gramian needs Go on the PATH, for the server that it bundles.")
        system, machine = self._go("env", "GOOS", "GOARCH").decode().split()
        if (system, machine) not in PLATFORM_TAGS:
            raise RuntimeError(f"There is no gramian wheel for {system}/{machine}.")
        self._scratch = tempfile.TemporaryDirectory()
        binary = Path(self._scratch.name, "gramian.exe" if system == "windows" else "gramian")
        self._go("build", "-trimpath", "-ldflags=-s -w", "-o", str(binary), "./cmd/gramian")
        build_data["force_include"][str(binary)] = f"gramian/bin/{binary.name}"
        notices = Path(self._scratch.name, "THIRD_PARTY_NOTICES")
        # That program runs here, whichever platform the wheel is for.
        notices.write_bytes(self._go("run", "./cmd/notices", f"{system}/{machine}", GOOS="", GOARCH=""))
        for licence in (self._repository / "LICENSE", notices):
            build_data["force_include"][str(licence)] = f"gramian/{licence.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[system, machine]}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    @property
    def _repository(self) -> Path:
        return Path(self.root).parents[1]

    def _go(self, *arguments: str, **variables: str) -> bytes:
        environment = os.environ | {"CGO_ENABLED": "0"} | variables
        return subprocess.check_output(["go", *arguments], cwd=self._repository, env=environment)
