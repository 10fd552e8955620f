"""Runs clang-tidy once on each C++ file of a build: `tidy.py BUILD JOBS`."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    build, jobs = Path(sys.argv[1]), int(sys.argv[2])
    # The CPU kernels appear once for each instruction set, and one look at each file is enough.
    entries = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    files = [name for name in entries if name.endswith(".cpp")]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "compile_commands.json").write_text(json.dumps([entries[name] for name in files]))

        def passes(name: str) -> bool:
            result = subprocess.run(["clang-tidy", "--quiet", "-p", folder, name], capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout + result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(jobs) as pool:
            faulty = list(pool.map(passes, files)).count(False)
    print(f"{len(files)} files checked, {faulty} with findings")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
