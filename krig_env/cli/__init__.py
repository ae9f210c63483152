"""The `krig` command, and the helpers that let a script parse, fail and print as it does.

`commands.py` lists the subcommands. Each is a module here that parses, calls and prints. The
helpers are listed in `__init__.pyi`. Importing this package loads none of these modules, so that
`run` can take charge of Ctrl-C before the slow imports.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
