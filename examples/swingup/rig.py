"""A simulated pendulum behind the JSON-lines protocol, as a real rig's driver would be.

It is longer and heavier than swingup.toml thinks, has dry friction, and reports only a noisy
angle, wrapped to one turn. At the end it prints the highest speed that it ever had.
"""

import json
import math
import random
import sys

GRAVITY, STRENGTH, DAMPING, FRICTION = 16.0, 4.6, 0.3, 0.4
SUBSTEPS = 20


def main() -> None:
    draw = random.Random(0)
    theta = omega = dt = fastest = 0.0
    for line in sys.stdin:
        message = json.loads(line)
        if "end" in message:
            print(f"highest speed so far: {fastest:.2f}", file=sys.stderr)
            continue
        if "reset" in message:
            theta, omega, dt = message["reset"]["theta"], 0.0, message["dt"]
        else:
            push = STRENGTH * message["controls"]["torque"]
            for _ in range(SUBSTEPS):
                drag = DAMPING * omega + FRICTION * math.tanh(omega / 0.1)
                omega += dt / SUBSTEPS * (push - GRAVITY * math.sin(theta) - drag)
                theta += dt / SUBSTEPS * omega
                fastest = max(fastest, abs(omega))
        seen = math.remainder(theta + draw.gauss(0, 0.002), math.tau)
        print(json.dumps({"observe": {"theta": seen}}), flush=True)


if __name__ == "__main__":
    main()
