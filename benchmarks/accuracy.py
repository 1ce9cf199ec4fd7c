"""What it costs to check each plan against its equations, where nothing needs refining."""

import subprocess

from demonstrations import ROOT

if __name__ == "__main__":
    names = ["car", "quadcopter", "quadcopter_box", "quadrotor3d"]
    problems = [ROOT / f"examples/problems/{name}.toml" for name in names]
    problems += sorted(ROOT.glob("examples/suite/*.toml"))
    subprocess.run([ROOT / "build/bin/bench_accuracy", *problems], check=True)
