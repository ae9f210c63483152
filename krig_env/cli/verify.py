"""Check the engine against published results, the exact solver and itself."""

import argparse
from dataclasses import asdict

from krig_env.analysis.verification.claims import Claim
from krig_env.analysis.verification.devices import checks_of
from krig_env.analysis.verification.verify import CHECKS
from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.core.checks import check_int

SEED_SPACING = 2**32  # envs use seed + i, so the samples of two seeds must lie far apart


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig verify` to `parser`."""
    parser.add_argument(
        "--seed", type=shared.number, default=0, metavar="N", help="names the samples (default: 0)"
    )
    parser.add_argument(
        "--device",
        default="cpu",
        help="a GPU, such as cuda or cuda:1, that must also play the CPU's games (default: cpu)",
    )
    shared.add_json_flag(parser)


def main(flags: argparse.Namespace) -> int:
    """Run `krig verify`.

    Args:
        flags: The parsed command line.

    Returns:
        The exit code: 0 if every claim holds, or else 1.
    """
    seed = check_int("seed", flags.seed, 0, 2**32 - 1) * SEED_SPACING
    checks = CHECKS if flags.device == "cpu" else [*checks_of(flags.device), *CHECKS]
    claims: list[Claim] = []
    with progress_bar(len(checks), "group") as bar:
        for check in checks:
            claims += check(seed)
            bar.update()

    holding = sum(claim.ok for claim in claims)
    if flags.json:
        print_json([asdict(claim) for claim in claims])
    else:
        headings = ["claim", "source", "expected", "measured", "tolerance", "verdict"]
        print_table([headings, *map(_cells, claims)], left=2)
        print(f"\n{holding} of {len(claims)} claims hold.")
    return 0 if holding == len(claims) else 1


def _cells(claim: Claim) -> list[str]:
    return [
        claim.claim,
        claim.source,
        f"{claim.expected:.6g}",
        f"{claim.measured:.6g}",
        f"{claim.tolerance:.2g}" if claim.tolerance < 10 else f"{claim.tolerance:.0f}",
        "ok" if claim.ok else "FAIL",
    ]
