"""What the fork server imports, so that no entry's process has to. Nothing else imports this."""

import gc
import importlib
import os

from krig_env.apps.contests.seeding import seed_compiled_code

MODULES = (
    "krig_env.apps.contests.entry_process",
    "krig_env.envs.seats",
    "krig_env.policies.names",
    "multiprocessing.connection",
    "multiprocessing.popen_forkserver",
)

for _module in MODULES:
    importlib.import_module(_module)
os.environ["KRIG_QUIET"] = "1"
seed_compiled_code(0)  # which loads its machine code

gc.freeze()  # a collection would write to every object, and so copy each page of a new process
