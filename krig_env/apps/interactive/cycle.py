"""The cycle of a recorded game, which only a game that is played in one call can find."""

from dataclasses import replace

from krig_env.evaluation.job import Job
from krig_env.evaluation.one_game import play_scripted
from krig_env.formats.records import Record, rules_of


def cycle_length_of(record: Record) -> int | None:
    """Return the length of the cycle that a recorded game has come into, if it has no other end.

    A record does not store this, since a game that is played layer by layer cannot tell.
    """
    rules = rules_of(record)
    final = record["final"]
    if not rules.can_cycle or final["end"] is not None or final["rounds"] == 0:
        return None
    rules_so_far = replace(rules, max_rounds=final["rounds"])
    job = Job(rules_so_far, record["seed"], None, record["deal"], record["shuffle"])
    outcomes, _ = play_scripted(job, record["game"])
    return int(outcomes["cycle_length"][0]) or None
