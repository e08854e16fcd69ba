"""Runs a client against a server that is awake, and turns its output into a sample."""

import csv
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .control import connected
from .machine import cpu_list, pinned
from .model import Client, Commands, CompareError, Dataset, Load
from .programs import Programs, output_of
from .results import Sample, Timing
from .servers import CERTIFICATE, HOST, Server

WORKER_THREAD = "ringkv-worker"
FILL_SECONDS = 300
# How much longer than planned a client may take before it is given up on.
GRACE_SECONDS = 60
# Pipelines on each connection in the run that finds out redis-benchmark's speed.
TRIAL_PIPELINES = 100
# How much of the usual time a brief run takes.
BRIEF_SHARE = 0.25


def send_all(server: Server, commands: Commands) -> None:
    with connected(server.port) as control:
        for words in commands:
            control.send(*words)


@dataclass(frozen=True)
class Runner:
    programs: Programs
    seconds: float
    scale: float

    def fill(self, server: Server, dataset: Dataset, seed: int = 1) -> None:
        send_all(server, dataset.setup)
        # One connection, so that every server is given its elements in the same order.
        pipeline = max(1, min(2048, (4 << 20) // dataset.size))
        flags = {"connections": 1, "pipeline": pipeline, "cpus": server.layout.load_cpus[0]}
        extra = ["--fill", f"--command={dataset.fill}", f"--seed={seed}"]
        self._generate(server, dataset, FILL_SECONDS, flags, extra)
        for part in dataset.extras:
            self.fill(server, part)

    def sample(self, server: Server, load: Load, seed: int) -> Sample:
        send_all(server, load.rewind)
        if load.logged:
            # Or this server would wait for the disk to take what the last one wrote.
            os.sync()
        stock = load.client is Client.REDIS_BENCHMARK
        if stock:
            # redis-benchmark counts requests, not seconds.
            trial = self._redis_benchmark(server, load, TRIAL_PIPELINES)
            pipelines = round(TRIAL_PIPELINES * self._length(load) / trial.seconds)
        before = server.cpu_nanoseconds()
        if stock:
            timing = self._redis_benchmark(server, load, max(pipelines, TRIAL_PIPELINES))
        else:
            timing = self._generator(server, load, seed)
        after = server.cpu_nanoseconds()

        spent = {thread: total - before.get(thread, 0) for thread, total in after.items()}
        worker = [ns for thread, ns in spent.items() if thread.name == WORKER_THREAD]
        # On one CPU the threads fill it together; on several, the busiest thread is the limit.
        busy = sum(spent.values()) if len(server.layout.server_cpus) == 1 else max(spent.values())
        return Sample(
            requests_per_second=timing.requests / timing.seconds,
            p50_us=timing.p50_us,
            p99_us=timing.p99_us,
            p999_us=timing.p999_us,
            client_cpu_share=timing.cpu_share,
            server_cpu_share=busy / 1e9 / timing.seconds,
            server_ns_per_request=sum(spent.values()) / timing.requests,
            worker_ns_per_request=sum(worker) / timing.requests if worker else None,
        )

    def generator_command(
        self, server: Server, dataset: Dataset, flags: Mapping[str, object]
    ) -> list[str]:
        common = {"host": HOST, "port": server.port, "keys": dataset.keys, "size": dataset.size}
        arguments = [f"--{name}={value}" for name, value in {**common, **flags}.items()]
        return [*pinned(server.layout.load_cpus), str(self.programs.generator), *arguments]

    def _length(self, load: Load) -> float:
        return max(self.seconds * (BRIEF_SHARE if load.brief else 1), load.least_seconds)

    def _generator(self, server: Server, load: Load, seed: int) -> Timing:
        secure = {"port": server.tls_port, "tls": server.log.with_name(CERTIFICATE)}
        flags = {
            "cpus": cpu_list(server.layout.load_cpus),
            "connections": load.connections,
            "seed": seed,
            **({"rate": load.rate} if load.rate else {"pipeline": load.pipeline}),
            **(secure if load.tls else {}),
            **({"subscribers": load.subscribers} if load.subscribers else {}),
        }
        commands = [f"--command={template}" for template in load.commands.split(" | ")]
        seconds = self._length(load)
        if load.rewind:
            seconds, commands = FILL_SECONDS, ["--fill", *commands]
        report = self._generate(server, load.dataset, seconds, flags, commands)
        if report["nils"] and not load.expects_nils:
            raise CompareError(f"{report['nils']} nil replies where the data should exist")
        if load.subscribers and not report["subscriber_bytes"]:
            raise CompareError("the subscribers received nothing")
        return Timing(**{column.name: report[column.name] for column in fields(Timing)})

    def _generate(
        self,
        server: Server,
        dataset: Dataset,
        seconds: float,
        flags: Mapping[str, object],
        extra: list[str],
    ) -> dict[str, Any]:
        """Runs the generator, which fails on any error reply."""
        command = self.generator_command(server, dataset, {"seconds": seconds, **flags})
        return dict(json.loads(output_of(command + extra, timeout=seconds + GRACE_SECONDS)))

    def _redis_benchmark(self, server: Server, load: Load, pipelines: int) -> Timing:
        """Runs redis-benchmark, which fails on any error reply."""
        requests = pipelines * load.pipeline * load.connections
        template = load.commands.replace("00{key}", "__rand_int__")
        command = [
            *pinned(server.layout.load_cpus),
            str(self.programs.redis_benchmark),
            *("-k", "0" if load.reconnects else "1"),
            *("-h", HOST, "-p", str(server.port), "--csv", "-n", str(requests)),
            *("-c", str(load.connections), "-P", str(load.pipeline), "-r", str(load.dataset.keys)),
            *template.replace("{value}", "v" * load.dataset.size).split(),
        ]
        output = output_of(command, timeout=self.seconds + GRACE_SECONDS)
        row = next(csv.DictReader(output.splitlines()))
        return Timing(
            requests=requests,
            seconds=requests / float(row["rps"]),
            p50_us=float(row["p50_latency_ms"]) * 1000,
            p99_us=float(row["p99_latency_ms"]) * 1000,
        )
