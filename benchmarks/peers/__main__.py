"""tareweight beside its peers, on the same work in the same run: python -m benchmarks.peers

Each tool runs in a separate process, timed from start to exit, and is valid only if it reports the expected
pass count. tare keeps its store, triggers and canaries on. The peers run quietly, with their caches
and stores off where they can be. `tare` calls the judge by `base_url`, and `tare-sdk` by OpenAI's SDK.
Needs Linux or macOS, and Node.js 22.22 or later for promptfoo.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers.tools import PEERS, TAREWEIGHT_TOOLS, TASKS_DIRECTORY, TOOLS, install_tool
from benchmarks.peers.workloads import WORKLOADS, Workload, build_response, get_order_id, write_workload
from tests.support.server import JudgeServer

METER_SCRIPT = Path(__file__).with_name("meter.py")
WARM_UP_ROWS = 20


@dataclass(frozen=True)
class ResourceUsage:
    cpu: float
    wall: float
    megabytes: float


def run_tool(name: str, bin_directory: Path, workload: Workload, home: str) -> ResourceUsage:
    """Run a tool once in a temporary directory with a clean environment. Exit if its output is incorrect."""
    tool = TOOLS[name]
    program, *arguments = (f"{tool.command} --help" if workload.kind == "help" else tool.task).split()
    with JudgeServer() as server, TemporaryDirectory() as directory:
        server.fault = lambda request: build_response(request, tool.format_reply)
        expected_pass_count = write_workload(Path(directory), workload.kind, workload.row_count, server.url)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "LANG": "C.UTF-8",
            **server.build_environment(),
        }
        environment |= {key: value.format(server=server.origin) for key, value in tool.environment.items()}
        command = [
            bin_directory / program,
            *(argument.format(tasks=TASKS_DIRECTORY) for argument in arguments),
        ]
        process = subprocess.run(
            [sys.executable, "-I", METER_SCRIPT, *command],
            cwd=directory,
            env=environment,
            input="",
            capture_output=True,
            text=True,
        )
        usage = ResourceUsage(*map(float, Path(directory, "usage.txt").read_text().split()))

    def require_condition(condition: bool, message: str) -> None:
        if not condition:
            sys.exit(f"{process.stdout[-2000:]}{process.stderr[-2000:]}\n{name} {message}.")

    require_condition(process.returncode == 0, f"exited with {process.returncode}")
    if workload.kind == "help":
        require_condition("Usage:" in process.stdout, "printed no help")
        return usage
    expected_call_count, extra_call_count = (
        (workload.row_count, tool.extra_call_count) if workload.kind == "judge" else (0, 0)
    )
    call_count, judged_orders, pass_count = (
        len(server.requests),
        set(map(get_order_id, server.requests)),
        tool.count_passes(process.stdout),
    )
    require_condition(
        len(judged_orders) == expected_call_count and call_count <= expected_call_count + extra_call_count,
        f"made {call_count} calls on {len(judged_orders)} of {expected_call_count} rows",
    )
    require_condition(
        pass_count == expected_pass_count,
        f"passed {pass_count} rows, where {expected_pass_count} should pass",
    )
    return usage


def measure_workload(
    workload: Workload, bin_directories: dict[str, Path], round_count: int
) -> dict[str, list[ResourceUsage]]:
    """Run the tools round-robin, rotating the order each round so that timing drift affects all equally."""
    names = list(bin_directories)
    usages: dict[str, list[ResourceUsage]] = {name: [] for name in names}
    with TemporaryDirectory() as home:
        for name in names:  # untimed: compiles bytecode and does any first-run set-up
            run_tool(name, bin_directories[name], replace(workload, row_count=WARM_UP_ROWS), home)
        for round_index in range(round_count):
            first_index = round_index % len(names)
            for name in names[first_index:] + names[:first_index]:
                usages[name].append(usage := run_tool(name, bin_directories[name], workload, home))
                print(f"  {round_index + 1}/{round_count} {name}: {usage.cpu:.2f} s of CPU", file=sys.stderr)
    return usages


def format_median_and_range(values: list[float], digits: int) -> str:
    extremes = f" ({min(values):.{digits}f}–{max(values):.{digits}f})" if len(values) > 1 else ""
    return f"{median(values):.{digits}f}{extremes}"


def format_table_rows(workload: Workload, usages: dict[str, list[ResourceUsage]]) -> list[str]:
    work_label = {"judge": "{:,} judged", "checks": "{:,} rows, 3 checks", "help": "`--help`"}[workload.kind]
    lines = []
    for name, runs in usages.items():
        ratios = [
            format_median_and_range(
                [
                    tare_usage.cpu / peer_usage.cpu
                    for tare_usage, peer_usage in zip(usages[tare_name], runs, strict=True)
                ],
                3,
            )
            if tare_name in usages and name in PEERS
            else ""
            for tare_name in TAREWEIGHT_TOOLS
        ]
        cpu, wall = (
            format_median_and_range([run.cpu for run in runs], 2),
            format_median_and_range([run.wall for run in runs], 2),
        )
        peak = f"{median(run.megabytes for run in runs):,.0f}"
        lines.append(
            f"| {' | '.join([work_label.format(workload.row_count), name, cpu, wall, peak, *ratios])} |"
        )
    return lines


def describe_environment(names: list[str]) -> str:
    """Return the software versions and the hardware."""
    software = [f"tareweight {version('tareweight')} with openai {version('openai')}"]
    software += [re.sub("==|@", " ", PEERS[name].packages[0]) for name in names if name in PEERS]
    software.append(f"Python {platform.python_version()}")
    if "promptfoo" in names:
        software.append(f"Node.js {subprocess.check_output(['node', '--version'], text=True).strip()}")
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    hardware = f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, {memory:.0f} GB"
    return f"{', '.join(software)}.\n{hardware}, {platform.system()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, default="build/peers", help="for the peers (%(default)s)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--repeats", type=int, default=3, help="timed rounds (%(default)s)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows: 0.01 for a quick trial")
    options = parser.parse_args()
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be above 0")
    tools_by_workload = {
        key: [name for name in WORKLOADS[key].tools if name in options.tools] for key in options.workloads
    }
    names = [name for name in TOOLS if any(name in tools for tools in tools_by_workload.values())]
    if not names:
        parser.error("none of these tools takes part in these workloads")
    bin_directories = {name: install_tool(name, options.cache.resolve()) for name in names}

    table = [
        "| work | tool | CPU s | wall s | peak MB | tare's CPU ÷ this | tare-sdk's CPU ÷ this |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for key, tools in tools_by_workload.items():
        if tools:
            print(key, file=sys.stderr)
            workload = replace(
                WORKLOADS[key], row_count=max(1, round(WORKLOADS[key].row_count * options.scale))
            )
            usages = measure_workload(
                workload, {name: bin_directories[name] for name in tools}, options.repeats
            )
            table += format_table_rows(workload, usages)
    print(*table, sep="\n")
    print(f"\nRounds: {options.repeats}. Median (min–max); a ratio compares runs of the same round.")
    print(f"CPU includes child processes; memory is the largest process's.\n{describe_environment(names)}")


if __name__ == "__main__":
    main()
