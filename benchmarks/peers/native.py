"""Compiles what the peers call, and keeps it under build/."""

import hashlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

import casadi as ca

FOLDER = Path(__file__).resolve().parents[2] / "build" / "peers"


def compile_text(text: str, suffix: str, arguments: Sequence[str]) -> Path:
    """The path of the compiler's output, which is reused while the text stays the same."""
    name = hashlib.sha256((text + str(arguments)).encode()).hexdigest()[:20]
    output = FOLDER / (name + (".so" if "-shared" in arguments else ""))
    if not output.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        source = output.with_suffix(suffix)
        source.write_text(text)
        compiler = "cc" if suffix == ".c" else "c++"
        subprocess.run([compiler, source, "-o", output, *arguments], check=True)
    return output


def compile_functions(
    functions: Sequence[ca.Function], options: dict[str, str] | None = None
) -> Path:
    generator = ca.CodeGenerator("peer", options or {})
    for function in functions:
        generator.add(function)
    text = generator.dump()
    # On long straight-line code, -O2 takes many minutes and gains nothing over these flags.
    level = ["-O3"] if text.count("\n") < 20_000 else ["-O1", "-fexpensive-optimizations"]
    flags = ["-march=native", "-fno-math-errno", "-ffp-contract=fast", "-shared", "-fPIC", "-lm"]
    return compile_text(text, ".c", level + flags)
