"""Runs clang-tidy once on each C++ file of a build: `tidy.py BUILD JOBS`."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

# This version skips the system headers, so it takes a third of the time of version 14.
PROGRAM = "clang-tidy-22"


def is_suite(name: str) -> bool:
    return "\nusing namespace test;\n" in Path(name).read_text()


def combine(entries: list[Entry], unit: Path) -> Entry:
    """One translation unit for several test suites, each in a namespace of its own.

    Nearly all of clang-tidy's time goes to Eigen's templates, and this way it sees each of those once.
    """
    names = [entry["file"] for entry in entries]
    headers = [
        line for name in names for line in re.findall(r"^#include (?!.*\.inc).*", Path(name).read_text(), re.MULTILINE)
    ]
    parts = [f'namespace part{k} {{\n#include "{name}"  // NOLINT\n}}' for k, name in enumerate(names)]
    unit.write_text("\n".join([*headers, *parts, ""]))
    return {**entries[0], "file": str(unit), "command": entries[0]["command"].replace(names[0], str(unit))}


def main() -> int:
    build, jobs = Path(sys.argv[1]), int(sys.argv[2])
    configuration = Path(__file__).parents[1] / ".clang-tidy"
    # The CPU kernels appear once for each instruction set, and one look at each file is enough.
    entries = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    files = [name for name in entries if name.endswith(".cpp") and not Path(name).is_relative_to(build.resolve())]
    suites = [name for name in files if "eigenlift_tests.dir" in entries[name]["command"] and is_suite(name)]
    # It has no omp.h of its own, so it is shown the compiler's.
    compiler = entries[files[0]]["command"].split()[0]
    headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
    options = ["--quiet", f"--config-file={configuration}", f"--extra-arg=-idirafter{headers}"]
    options.append("--extra-arg=-Qunused-arguments")  # GCC's own.
    with tempfile.TemporaryDirectory() as folder:
        units = [combine([entries[name] for name in suites], Path(folder) / "suites.cpp")]
        units += [entries[name] for name in files if name not in suites]
        (Path(folder) / "compile_commands.json").write_text(json.dumps(units))

        def passes(unit: Entry) -> bool:
            result = subprocess.run([PROGRAM, *options, "-p", folder, unit["file"]], capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout + result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(jobs) as pool:
            faulty = list(pool.map(passes, units)).count(False)
    print(f"{len(units)} units checked, {faulty} with findings")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
