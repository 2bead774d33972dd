"""CPU time, which other work on the machine changes little."""

import time


def timed(work, *arguments):
    """The CPU seconds that a call takes, and its result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result
