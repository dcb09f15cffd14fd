"""Python imports this as it starts, since `ptxemu run` puts its folder on PYTHONPATH. Any Python must be able to."""

import os
import sys


def _start() -> None:
    if sys.hexversion >= 0x030A0000:
        from ptxemu_glue import imports

        imports.watch()

    # It has taken the place of any that the user or the system has.
    from importlib.machinery import PathFinder

    others = [folder for folder in sys.path if not os.path.isdir(os.path.join(folder, "ptxemu_glue"))]
    spec = PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


_start()
