# The helpers for scripts. Editors read this file, and __init__.py imports each on first use.
from .commands import main as main
from .flags import plots_for as plots_for
from .flags import policy_of as policy_of
from .guard import guarded as guarded
from .output import print_table as print_table
from .output import score_text as score_text
from .output import share_text as share_text
from .parser import Parser as Parser
from .parser import check_int as check_int
from .parser import number as number
from .program import run as run
from .rule_flags import add_rule_flags as add_rule_flags
from .rule_flags import rules_of as rules_of
