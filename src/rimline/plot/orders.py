"""The graph of description length against the order of a model."""

from typing import TYPE_CHECKING, Any

from rimline.plot.colours import CHOSEN, INK
from rimline.plot.kinds import kind_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A poor order costs thousands of nats and its rivals differ by tens, so the scale is linear only up to here.
_LINEAR_NATS = 10


def draw_description_lengths(axes: "Axes", result: Any) -> None:
    """Plot the description length against the number of control points or classes, and mark the one chosen."""
    from matplotlib.ticker import MaxNLocator, NullLocator

    lengths, is_classes = result.description_lengths, kind_of(result) == "classes"
    axes.set(xlabel="classes" if is_classes else "control points k", ylabel="nats above the shortest")
    if not lengths:
        axes.set_title("description length: no search")
        return
    orders, shortest = sorted(lengths), min(lengths.values())
    axes.plot(orders, [lengths[order] - shortest for order in orders], ".-", color=INK)
    # A curve that the frame has cut holds other control points than the search chose.
    chosen = result.classes if is_classes and result.classes in lengths else min(lengths, key=lengths.__getitem__)
    axes.plot(chosen, lengths[chosen] - shortest, "o", color=CHOSEN, markersize=9, fillstyle="none", markeredgewidth=2)
    axes.set_title(f"description length: {chosen} chosen")
    if max(lengths.values()) - shortest > 10 * _LINEAR_NATS:
        axes.set_yscale("symlog", linthresh=_LINEAR_NATS)
        axes.set_ylim(bottom=-0.2 * _LINEAR_NATS)
        axes.yaxis.set_major_formatter("{x:,.0f}")  # the default parses mathematics, which no two threads may do
        axes.yaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.25)
