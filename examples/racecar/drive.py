"""Drives the simulated car about, and writes commands.csv and poses.csv as a robot would.

The two streams have their own uneven stamps, in seconds and nanoseconds since the epoch. Poses are
noisy, and give the heading as a quaternion.
"""

import bisect
import math
import random
from pathlib import Path

WHEELBASE, STEER_GAIN, STEER_DELAY = 0.32, 0.7, 0.13
EPOCH, MILLISECONDS = 1_700_000_000, 30_000


def stamp(millisecond: int) -> str:
    return f"{EPOCH + millisecond // 1000},{millisecond % 1000 * 1_000_000}"


def main() -> None:
    draw = random.Random(0)
    commands, poses = ["s,ns,V,delta"], ["s,ns,x,y,qz,qw"]
    sent_at, sent = [-math.inf], [0.0]
    x = y = yaw = speed = 0.0
    next_command = next_pose = 0
    for now in range(MILLISECONDS):
        t = now / 1000
        if now >= next_command:
            speed = 2 + 0.7 * math.sin(0.5 * t)
            sent_at.append(t)
            sent.append(0.25 * math.sin(1.3 * t) + 0.15 * math.sin(4.1 * t))
            commands.append(f"{stamp(now)},{speed:.5f},{sent[-1]:.5f}")
            next_command = now + draw.randint(20, 45)
        if now >= next_pose:
            seen = [value + draw.gauss(0, 0.003) for value in (x, y, yaw)]
            qz, qw = math.sin(seen[2] / 2), math.cos(seen[2] / 2)
            poses.append(f"{stamp(now)},{seen[0]:.4f},{seen[1]:.4f},{qz:.6f},{qw:.6f}")
            next_pose = now + draw.randint(25, 55)
        steer = sent[bisect.bisect(sent_at, t - STEER_DELAY) - 1]
        x += speed * math.cos(yaw) / 1000
        y += speed * math.sin(yaw) / 1000
        yaw += speed * math.tan(STEER_GAIN * steer) / WHEELBASE / 1000
    Path("commands.csv").write_text("\n".join(commands) + "\n")
    Path("poses.csv").write_text("\n".join(poses) + "\n")


if __name__ == "__main__":
    main()
