"""Imports TensorFlow once, then runs each script named on stdin in a fork of itself.

This process must never make a tensor: a fork made after that hangs.
"""

import json
import os
import runpy
import signal
import sys
import traceback


def run_script(script, seconds):
    """Runs in the fork. Output goes to files beside the script, so no pipe can fill up."""
    signal.alarm(seconds)
    folder = os.path.dirname(script)
    os.chdir(folder)
    sys.path.insert(0, folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, suffix in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(script + suffix, os.O_WRONLY | os.O_CREAT), descriptor)
    try:
        runpy.run_path(script, run_name="__main__")
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    import keras  # noqa: F401
    import tensorflow  # noqa: F401

    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            status = run_script(*json.loads(line))
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)
    os._exit(0)  # Unloading TensorFlow takes half a second.


if __name__ == "__main__":
    serve()
