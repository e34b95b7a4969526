"""Run by path, under any interpreter that has TensorFlow: ctlflow need not be installed there."""

import importlib
import os
import sys
import types

HERE = os.path.dirname(os.path.abspath(__file__))

if sys.version_info < (3, 10):  # noqa: UP036 - the interpreter is the user's choice
    sys.exit("it is older than Python 3.10")

# Spawned children run this part too, so they can unpickle what they are sent.
sys.dont_write_bytecode = True
sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != os.path.realpath(HERE)]
package = types.ModuleType("ctlflow")
package.__path__ = [os.path.dirname(os.path.dirname(HERE))]
sys.modules["ctlflow"] = package

if __name__ == "__main__":
    importlib.import_module("ctlflow.runtime_check.worker.supervisor").main()
