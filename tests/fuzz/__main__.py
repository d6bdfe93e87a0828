"""Fuzzes the parsers, one at a time: python tests/fuzz [TARGET...] [--seconds N] [--growth]"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parent.parent))

from harness import BIN, PROJECT

from fuzz import TARGETS, load
from fuzz.mutation import mutate_json, pump

KEPT = PROJECT / ".fuzz"  # each target's corpus, and the inputs that failed
SMALL, LARGE = 4_000, 40_000  # bytes that are repeated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--growth", action="store_true", help="look for slow inputs instead")
    parser.add_argument("--replay", type=Path, help="check this one input")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    if options.inside:
        return work(options.targets[0], options)
    failed = [name for name in options.targets or TARGETS if start(name, options)]
    print(f"failed: {', '.join(failed)}; see {KEPT}" if failed else "nothing was found")
    return bool(failed)


def start(name, options):
    """In a process of its own, since libFuzzer never returns, and in a sealed HOME."""
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".gitconfig").write_text("[user]\nname = Tester\nemail = t@example.com\n")
        env = {"HOME": folder, "PATH": f"{BIN}:{os.environ['PATH']}", "GIT_CONFIG_NOSYSTEM": "1"}
        words = [name, f"--inside={folder}", f"--seconds={options.seconds}"]
        words += ["--growth"] * options.growth
        words += [f"--replay={options.replay}"] if options.replay else []
        return subprocess.call([sys.executable, Path(__file__).parent, *words], env=env)


def work(name, options):
    (corpus := KEPT / name).mkdir(parents=True, exist_ok=True)
    if options.replay:
        return load(name).target(options.inside)[1](options.replay.read_bytes())
    if options.growth:
        return find_slow(name, *load(name).target(options.inside), options.seconds)
    import atheris

    with atheris.instrument_imports(include=["git_evidence"]):
        module = load(name)
        seeds, check = module.target(options.inside)
        for number, seed in enumerate(seeds):
            check(seed)  # what is imported late is instrumented too
            (corpus / f"seed-{number}").write_bytes(seed)

    def mutate(data, size, seed):
        chance = random.Random(seed)
        if chance.random() < getattr(module, "AS_JSON", 0):
            return mutate_json(data, chance)[:size]
        if chance.random() < 0.3:  # coverage cannot see which words a pattern or a table wants
            at, other = chance.randint(0, len(data)), chance.choice(seeds)
            start = chance.randint(0, len(other))
            piece = other[start : start + chance.choice((2, 5, 12, 40))]
            return (data[:at] + piece + data[at:])[:size]
        return atheris.Mutate(data, size)

    flags = [f"-max_total_time={options.seconds}", "-timeout=20", "-max_len=30000"]
    flags += [f"-artifact_prefix={corpus}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, str(corpus), *flags], check, custom_mutator=mutate)
    return atheris.Fuzz()


def find_slow(name, seeds, check, seconds):
    """Repeats a piece of an input. Ten times as much of it may not take 30 times as long."""

    def cost(data):
        (KEPT / f"{name}-latest").write_bytes(data)  # in case it fails, or never ends
        started = time.process_time()
        check(data)
        return time.process_time() - started

    inputs = [path.read_bytes() for path in (KEPT / name).iterdir()] or seeds
    deadline, tried = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        grown, tried = pump(random.choice(random.choice((seeds, inputs))), random), tried + 1
        if all(cost(grown(LARGE)) > max(0.1, 30 * cost(grown(SMALL))) for _ in range(2)):
            (KEPT / f"{name}-slow").write_bytes(grown(LARGE))
            print(f"slow, by repeating a piece of {grown(40)[:600]!r}")
            return 1
    print(f"{tried} repetitions grew no faster than they should")
    return 0


sys.exit(main())
