"""Exit codes."""

OK = 0
FAILED = 1
BAD_INPUT = 2
JOB_ERROR = 3
INTERRUPTED = 130


def for_gates(errors: int, gates_met: bool, complete: bool = True) -> int:
    if not complete:
        return INTERRUPTED
    return JOB_ERROR if errors else OK if gates_met else FAILED
