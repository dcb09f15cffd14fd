"""Each folder includes only from itself and from those below it, as docs/architecture.md draws them."""

import re
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    "support",
    "numerics",
    "frontend",
    "emulator",
    "report",
    "replay",
    "runtime",
    "python",
    "api",
    "tools",
]
# Folders, and at the top the files emulator.* and session.*.
INSIDE_EMULATOR = "model common texture tma ir machine isa lower jit emulator checks record override capture session".split()
# These know less than their place would let them.
STRANGERS = {
    "numerics/": r"support/(?!bits)",
    "emulator/model/": r"(?!emulator/model/|support/bits)",
    "emulator/machine/": r"emulator/(texture|tma)/",
    "emulator/jit/": r"emulator/isa/",
    "emulator/checks/": r"emulator/(isa|lower|jit)/",
    "emulator/record/": r"emulator/(isa|jit|checks)/",
    "emulator/capture/": r"emulator/(isa|jit|checks)/",
    "runtime/": r"replay/",
    "runtime/core/": r"runtime/(cudart|driver|faces|libraries)/",
    "runtime/libraries/": r"emulator/(?!common/)|runtime/(driver|preload)/",
    "tools/": r"api/",
}
MOST_INCLUDES_OF_THE_MACHINE = 20
MOST_FILES_IN_A_FOLDER = 50

# Everybody else asks an op for its opcode and its decoded modifiers.
MAY_READ_MNEMONICS = ("frontend/", "emulator/lower/", "emulator/isa/", "tools/gpu/")
READS_MNEMONIC = re.compile(
    r'(instruction|fused_with)\)?(\.|->)(opcode|spelling|flags|has|is_one_of)\b|(\.|->)has\("'
    r'|(opcode|opcode_name|mnemonic|name\(\))( [=!]= |\.\w+\()"'
)

SOURCES = [
    path for layer in LAYERS for path in (ROOT / layer).rglob("*") if path.suffix in (".h", ".cpp", ".def")
]
INCLUDES = [
    (str(path.relative_to(ROOT)), header)
    for path in SOURCES
    for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.MULTILINE)
]


def height(path: str) -> tuple[int, int]:
    layer, inside, *_ = re.split(r"[/.]", path)
    return LAYERS.index(layer), INSIDE_EMULATOR.index(inside) if layer == "emulator" else 0


class Layers(unittest.TestCase):
    def test_dependencies_point_one_way(self) -> None:
        self.assertGreater(len(INCLUDES), 1000)
        wrong = [
            (file, header)
            for file, header in INCLUDES
            if height(header) > height(file)
            or any(file.startswith(room) and re.match(rule, header) for room, rule in STRANGERS.items())
        ]
        self.assertEqual(wrong, [])

    def test_the_layers_above_use_the_front_door(self) -> None:
        inside = [
            (file, header)
            for file, header in INCLUDES
            if header.startswith("emulator/machine/") and not file.startswith("emulator/")
        ]
        self.assertLessEqual(len(inside), MOST_INCLUDES_OF_THE_MACHINE, inside)

    def test_nothing_above_lowering_reads_a_mnemonic(self) -> None:
        for line in ("info.instruction->has(flag)", 'op.mnemonic.ends_with("mma")', 'info.name() == "ld"'):
            self.assertRegex(line, READS_MNEMONIC)
        wrong = [
            f"{path.relative_to(ROOT)}: {line.strip()}"
            for path in SOURCES
            if not str(path.relative_to(ROOT)).startswith(MAY_READ_MNEMONICS)
            for line in path.read_text().splitlines()
            if READS_MNEMONIC.search(line)
        ]
        self.assertEqual(wrong, [])

    def test_no_folder_is_crowded(self) -> None:
        folder, files = Counter(path.parent for path in SOURCES).most_common(1)[0]
        self.assertLessEqual(files, MOST_FILES_IN_A_FOLDER, folder)


if __name__ == "__main__":
    unittest.main()
