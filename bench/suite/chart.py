"""The README's chart. Its colours and its clear background suit light and dark pages alike."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from suite.headlines import Headline
from suite.report import verdict

BLUE, ORANGE, GREY = "#2f81f7", "#db6d28", "#777f89"
TICKS = {0.1: "10× slower", 1: "level", 10: "10× faster"}


def draw(headlines: list[Headline], path: Path) -> None:
    """Each bar is a ratio, on a logarithmic scale."""
    figure = Figure(figsize=(3.4, 0.21 * len(headlines)))
    axes = figure.add_axes((0, 0, 1, 1), xscale="log", ylim=(len(headlines) - 0.4, -0.6))
    for y, headline in enumerate(headlines):
        row = headline.peer
        colour = BLUE if row.advantage >= 1 else ORANGE
        axes.barh(y, row.advantage - 1, left=1, height=0.62, color=colour)
        for x, text in (1.02, verdict(row)), (1.32, row.against.split(" (")[0]):
            axes.text(x, y, text, color=colour, size=9, va="center", transform=axes.get_yaxis_transform())

    shortcuts = [(row.advantage, y) for y, headline in enumerate(headlines) for row in headline.shortcuts]
    label = "beside a quicker shortcut, which gives a rougher or another answer"
    xs, ys = [x for x, _ in shortcuts], [y for _, y in shortcuts]
    axes.scatter(xs, ys, s=26, color=GREY, marker="D", edgecolors="white", linewidths=0.8, label=label)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=9, labelcolor=GREY)

    axes.set_title("Gramian beside the fastest peer", color=GREY, size=11, weight="bold")
    axes.set_xticks(list(TICKS), list(TICKS.values()))
    axes.set_yticks(range(len(headlines)), [headline.label for headline in headlines])
    axes.minorticks_off()
    axes.tick_params(length=0, labelsize=9, labelcolor=GREY, labeltop=True, labelbottom=False)
    axes.grid(axis="x", color=GREY, alpha=0.4, linewidth=0.6)
    axes.set(axisbelow=True, frame_on=False)
    with matplotlib.rc_context({"svg.hashsalt": "gramian"}):
        figure.savefig(path, transparent=True, bbox_inches="tight", metadata={"Date": None, "Creator": None})
