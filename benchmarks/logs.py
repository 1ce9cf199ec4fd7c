"""How long logs take to load."""

import subprocess
from pathlib import Path

if __name__ == "__main__":
    subprocess.run([Path(__file__).resolve().parents[1] / "build/bin/bench_logs"], check=True)
