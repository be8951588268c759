"""Runs the C++ benchmarks, and prints a table for each program."""
import argparse
import json
import sys

from sandbox.api import Json
from sandbox.processes import run
from sandbox.replica import ROOT
from sandbox.tables import markdown

PROGRAMS = sorted(source.stem for source in ROOT.glob("tests/bench/*_bench.cpp"))
# Google Benchmark puts a case's counters beside these.
STANDARD_FIELDS = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads",
                   "iterations", "real_time", "cpu_time"}


def row(case: Json) -> list[str]:
    if case.get("error_occurred"):
        return [case["name"], "", "", f"Failed: {case['error_message']}"]
    counters = [f"{name} {value:,.6g}" for name, value in case.items()
                if isinstance(value, (int, float)) and name not in STANDARD_FIELDS]
    if "label" in case:
        counters.append(case["label"])
    return [case["name"], *(f"{case[time]:,.2f} {case['time_unit']}" for time in ("real_time", "cpu_time")),
            ", ".join(counters)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench micro", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    failed = False
    for program in parser.parse_args().only:
        report = run([ROOT / "build/tests/bench" / program, "--benchmark_format=json"])
        cases = json.loads(report)["benchmarks"]
        print(f"`{program}`", markdown(["Case", "Time", "CPU", "Counters"], map(row, cases)), sep="\n\n", end="\n\n")
        failed |= any(case.get("error_occurred") for case in cases)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
