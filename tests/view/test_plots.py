"""The plots draw the figures that they are given."""

import pytest

from krig_env.view import plots


def test_a_name_in_a_plot_stays_text(tmp_path):
    names = [r"$\broken{$", "<b>&"]
    rates = [[None, 0.6], [0.4, None]]
    intervals = [[None, (0.5, 0.7)], [(0.3, 0.5), None]]
    plots.save(plots.heat_map(names, rates, intervals), tmp_path / "map.svg")
    assert "&lt;b&gt;&amp;" in (tmp_path / "map.svg").read_text(encoding="utf-8")


def test_several_curves_are_drawn_as_their_mean_as_far_as_the_shortest_goes():
    short = [(100, 2, 10), (200, 4, 10)]
    long = [(100, 4, 10), (300, 8, 10)]
    figure = plots.learning_curves({"title": {"both": [short, long], "one": [long], "none": [[]]}})

    both, one, none = figure.axes[0].lines
    assert both.get_xdata().tolist() == [100, 200]
    assert both.get_ydata() == pytest.approx([0.3, 0.5])
    assert both.get_label() == "both (mean and range of 2 seeds)"
    assert one.get_ydata() == pytest.approx([0.4, 0.8])
    assert len(none.get_xdata()) == 0


def test_a_simulation_has_a_bar_for_each_length_and_outcome():
    lengths, outcomes = plots.simulation([0, 1, 3], {"won": 3, "draw": 1}, "title").axes
    assert [bar.get_height() for bar in lengths.patches] == [0, 0.25, 0.75]
    assert [bar.get_width() for bar in outcomes.patches] == [0.75, 0.25]


def test_a_report_has_a_bar_for_each_score():
    figures = {"against top": (0.9, (0.8, 0.95)), "score": (0.6, (0.5, 0.7))}
    (axes,) = plots.scores(figures, "title", even=0.5).axes
    assert [bar.get_width() for bar in axes.patches] == [0.9, 0.6]
    assert [label.get_text() for label in axes.get_yticklabels()] == list(figures)
