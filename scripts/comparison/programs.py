"""Builds or finds the programs that a comparison runs."""

import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .model import CompareError

ROOT = Path(__file__).resolve().parents[2]
RINGKV = "ringkv"
PEERS = ("Redis", "Valkey")
SERVERS = (RINGKV, *PEERS)


@dataclass(frozen=True)
class Programs:
    servers: dict[str, Path]
    generator: Path
    redis_benchmark: Path

    def versions(self) -> dict[str, str]:
        versions = {}
        for name, path in self.servers.items():
            banner = output_of([str(path), "--version"], timeout=10).strip()
            number = re.search(r"\d+\.\d+\.\d+", banner)
            versions[name] = number[0] if number else banner
        return versions


def output_of(command: Sequence[str], timeout: float | None = None, cwd: Path | None = None) -> str:
    """Runs a command to its end. Without a timeout it is a long one, and shows its progress."""
    errors = subprocess.PIPE if timeout else None
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CompareError(str(error)) from error
    if done.returncode != 0:
        summary = f"{command[0]} ended with status {done.returncode}"
        raise CompareError((done.stderr or "").strip() or summary)
    return done.stdout


def build(kind: str, name: str) -> Path:
    cargo = ["cargo", "build", "--release", kind, name, "--message-format=json-render-diagnostics"]
    messages = output_of(cargo, cwd=ROOT)
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable") and message["target"]["name"] == name:
            return Path(message["executable"])
    raise CompareError(f"cargo built no executable named {name}")


def prepare(ringkv: Path | None, generator: Path | None) -> Programs:
    lines = output_of([str(ROOT / "scripts" / "install-peers")]).splitlines()
    folders = {name: Path(folder) for name, folder in (line.split("=", 1) for line in lines)}
    return Programs(
        servers={
            RINGKV: ringkv or build("--bin", RINGKV),
            "Redis": folders["REDIS_BIN"] / "redis-server",
            "Valkey": folders["VALKEY_BIN"] / "valkey-server",
        },
        generator=generator or build("--bench", "load"),
        redis_benchmark=folders["REDIS_BIN"] / "redis-benchmark",
    )
