"""`krig solve`."""

import json

from krig_env import Rules, solve


def test_json_has_the_fields_of_the_solution(krig):
    rules = ["--ranks", 3, "--suits", 2, "--variant", "choose"]
    _, output, _ = krig("solve", *rules, "--policies", "best", "top", "--json")
    expected = solve(Rules(ranks=3, suits=2, variant="choose"), policies=["best", "top"])
    assert json.loads(output) | {"policy": expected.policy} == vars(expected)


def test_the_table_has_each_seats_probability(krig):
    _, output, _ = krig("solve", "--deal", "4 / 2 3")
    assert output.startswith("Exact, from this deal: ")
    assert "seat 0 wins              100.000000%" in output
