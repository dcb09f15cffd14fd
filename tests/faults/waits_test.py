"""Tests that a wait for an mbarrier is a deadlock only if it would never end."""

import functools
from pathlib import Path

from commands import Case, main, nvcc, ptxemu

SOURCE = Path(__file__).resolve().with_name("waits.cu")
WAYS = [(flags, f"--engine={engine}") for flags in ((), ("-G",)) for engine in ("interpreter", "jit")]
WAYS += [((), "--schedule-seed=1")]


@functools.cache
def program(*flags: str) -> Path:
    return nvcc(SOURCE, "waits" + "".join(flags), *flags)


class Waits(Case):
    def check(self, scenes: str, status: int, *texts: str, ways: list = WAYS) -> None:
        for scene in scenes.split():
            for flags, option in ways:
                with self.subTest(scene, flags=flags, option=option):
                    result = ptxemu("run", option, "--timeout", 60, "--", program(*flags), scene)
                    self.assert_says(result, status, *texts)

    def test_a_count_of_tries_ends_the_wait(self) -> None:
        scenes = "gives_up gives_up_twice others_poll first_lane last_lane block_gives_up"
        self.check(scenes, 0, "cudaSuccess after 50000 tries")

    def test_a_count_of_tries_ends_the_kernel(self) -> None:
        self.check("traps", 1, "cudaErrorLaunchFailure", "[trap]")

    def test_a_count_or_a_clock_that_ends_nothing(self) -> None:
        scenes = "keeps_statistics backs_off library_barrier gives_up_and_waits"
        self.check(scenes, 1, "deadlock", "lacks 1 of")

    def test_a_count_that_only_picks_the_mbarrier(self) -> None:
        # With -G it is passed to a call, which might do anything with it.
        self.check("takes_either", 1, "deadlock", ways=[way for way in WAYS if "-G" not in way[0]])


main()
