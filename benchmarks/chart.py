"""The table as a picture: each time beside its peer's."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from benchmarks.rows import Row


def draw(rows: Sequence[Row], title: str, path: str) -> None:
    figure = Figure(figsize=(11, 0.26 * len(rows) + 1.2), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    axes.scatter([row.peer.median for row in rows], places, color="0.6", label="measured beside it")
    limits = {place: row.limit for place, row in enumerate(rows) if row.limit is not None}
    axes.scatter(list(limits.values()), list(limits), marker="|", s=150, color="black", label="target")
    for holds, color, label in (
        (True, "tab:blue", "gpudiff"),
        (False, "tab:red", "gpudiff, past the target"),
    ):
        chosen = [place for place in places if rows[place].holds == holds]
        axes.scatter([rows[place].ours.median for place in chosen], chosen, color=color, label=label)
    axes.set_yticks(places, [f"{row.work}  vs  {row.beside}".replace("`", "") for row in rows], fontsize=8)
    axes.set(xscale="log", xlabel="milliseconds", title=title, ylim=(len(rows), -1))
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.legend(fontsize=8)
    figure.savefig(path, dpi=90)
