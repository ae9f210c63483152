"""Check the engine against published results, the exact solver and itself."""

import argparse
from dataclasses import asdict

from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.core.checks import check_int


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=shared.number, default=0, metavar="N", help="(default: 0)")
    shared.add_json_flag(parser)


def main(flags: argparse.Namespace) -> int:
    from krig_env.verification.verify import CHECKS, Row  # SciPy is slow to import

    seed = check_int("seed", flags.seed, 0, 2**32 - 1) << 32  # far apart, as envs use seed + i
    rows: list[Row] = []
    with progress_bar(len(CHECKS), "group") as bar:
        for check in CHECKS:
            rows += check(seed)
            bar.update()
    failed = sum(not row.ok for row in rows)
    if flags.json:
        print_json([asdict(row) for row in rows])
    else:
        table = [["claim", "source", "expected", "measured", "tolerance", "verdict"]]
        for row in rows:
            figures = (f"{x:.6g}" for x in (row.expected, row.measured))
            tolerance = f"{row.tolerance:.2g}" if row.tolerance < 10 else f"{row.tolerance:.0f}"
            table.append([row.claim, row.source, *figures, tolerance, "ok" if row.ok else "FAIL"])
        print_table(table, left=2)
        print(f"\n{len(rows) - failed} of {len(rows)} claims hold.")
    return 1 if failed else 0
