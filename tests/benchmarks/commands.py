import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PAINBENCH = Path(sys.executable).with_name("painbench")


def run_and_measure_memory(command, **environment):
    """Return the command's stdout, and the peak memory of it and its workers with shared pages counted once."""
    import psutil

    peak_bytes = 0
    with psutil.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        while True:
            with suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                current_bytes = sum(member.memory_full_info().pss for member in process_tree)
                peak_bytes = max(peak_bytes, current_bytes)
            with suppress(subprocess.TimeoutExpired):
                stdout, _ = process.communicate(timeout=0.5)
                assert process.returncode == 0
                return stdout, peak_bytes
