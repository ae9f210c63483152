"""What the fork server imports, so that no entry's process has to. Nothing else imports this."""

import gc
import importlib

from krig_env.core.files import read_text

MODULES = (
    "krig_env.apps.contests.entry_process",
    "krig_env.envs.seats",
    "krig_env.policies.names",
    "multiprocessing.connection",
    "multiprocessing.popen_forkserver",
)

for _module in MODULES:
    importlib.import_module(_module)
read_text(__file__, limit=10_000)  # its first call imports what tells encodings apart

gc.freeze()  # a collection would write to every object, and so copy each page of a new process
