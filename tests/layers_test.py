"""Each folder includes only from itself and from those below it, as docs/architecture.md draws them."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["support", "numerics", "frontend", "emulator", "report", "replay", "runtime", "api", "tools"]
# These know less than their layer would let them.
STRANGERS = {
    "numerics/": r"support/(?!bits)",
    "emulator/machine/": r"emulator/(?!machine/|ir/|common/)",
    "emulator/isa/": r"emulator/(checks|record|capture|lower)/",
    "emulator/checks/": r"emulator/(record|capture)/",
    "emulator/record/": r"emulator/checks/",
    "runtime/": r"replay/",
    "runtime/core/": r"runtime/(cudart|driver|faces)/",
    "tools/": r"api/",
}


class Layers(unittest.TestCase):
    def test_dependencies_point_one_way(self) -> None:
        includes = [
            (str(path.relative_to(ROOT)), header)
            for layer in LAYERS
            for path in (ROOT / layer).rglob("*")
            if path.suffix in (".h", ".cpp")
            for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.MULTILINE)
        ]
        self.assertGreater(len(includes), 1000)
        wrong = [
            (file, header)
            for file, header in includes
            if LAYERS.index(header.split("/")[0]) > LAYERS.index(file.split("/")[0])
            or any(file.startswith(room) and re.match(rule, header) for room, rule in STRANGERS.items())
        ]
        self.assertEqual(wrong, [])


if __name__ == "__main__":
    unittest.main()
