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

# Everybody else asks an op for its opcode and its decoded modifiers.
MAY_READ_MNEMONICS = ("frontend/", "emulator/lower/", "emulator/isa/", "tools/gpu/")
READS_MNEMONIC = re.compile(
    r'(instruction|fused_with)\)?(\.|->)(opcode|spelling|flags|has|is_one_of)\b|(\.|->)has\("'
    r'|(opcode|opcode_name|mnemonic|name\(\))( [=!]= |\.\w+\()"'
)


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

    def test_nothing_above_lowering_reads_a_mnemonic(self) -> None:
        for line in ("info.instruction->has(flag)", 'op.mnemonic.ends_with("mma")', 'info.name() == "ld"'):
            self.assertRegex(line, READS_MNEMONIC)
        wrong = [
            f"{path.relative_to(ROOT)}: {line.strip()}"
            for layer in LAYERS
            for path in (ROOT / layer).rglob("*")
            if path.suffix in (".h", ".cpp")
            and not str(path.relative_to(ROOT)).startswith(MAY_READ_MNEMONICS)
            for line in path.read_text().splitlines()
            if READS_MNEMONIC.search(line)
        ]
        self.assertEqual(wrong, [])


if __name__ == "__main__":
    unittest.main()
