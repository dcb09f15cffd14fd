import subprocess
from pathlib import Path


class Error(Exception):
    """What the ptxemu command said, when it failed."""


def command() -> str:
    """A wheel has it inside this package. Otherwise the package lies in the lib/python beside its bin/."""
    here = Path(__file__).resolve().parent
    return str((here / "home" if (here / "home").is_dir() else here.parents[2]) / "bin" / "ptxemu")


def ask(*words: object) -> bytes:
    done = subprocess.run([command(), *map(str, words)], capture_output=True, check=False)
    if done.returncode != 0:
        raise Error(done.stderr.decode(errors="replace").strip())
    return done.stdout
