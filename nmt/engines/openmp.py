"""On Windows, torch and CTranslate2 each bring an OpenMP runtime, and the second to start aborts.

Intel calls its switch KMP_DUPLICATE_LIB_OK unsafe, so we keep the two in separate processes.
"""

import sys
from collections.abc import Callable

from nmt.system.console import log


def runtimes_clash() -> bool:
    return sys.platform == "win32"


def apart_from_ctranslate2(work_on_torch: Callable[[], None]) -> None:
    """Do the work where the calling process can still run CTranslate2 afterwards."""
    if not runtimes_clash():
        work_on_torch()
        return
    import loky  # unlike multiprocessing, it does not run the user's script again

    with loky.ProcessPoolExecutor(1) as process:
        process.submit(work_on_torch).result()


def warn_if_both_are_loaded() -> None:
    if runtimes_clash() and {"torch", "ctranslate2"} <= sys.modules.keys():
        log.warning(
            "On Windows, a process that runs both torch and CTranslate2 may abort with "
            '"OMP: Error #15". Use the engine torch, or run CTranslate2 in a process of its own.'
        )
