"""From a result to its picture: find the module that draws its kind, and render."""

import base64
import html
import io
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rimline.plot.kinds import kind_of
from rimline.plot.words import summary
from rimline.scene import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "jpg", "jpeg", "tif", "tiff", "svg", "pdf")
# A picture three panels wide then fills a laptop's screen.
_DPI = 110
# Without dates, the same result gives the same file.
_UNDATED: dict[str, Any] = {"svg": {"metadata": {"Date": None}}, "pdf": {"metadata": {"CreationDate": None}}}


def figure(result: Any, *, image: Any = None) -> "Figure":
    """The full picture of a result, a `Spline` or a list of outlines.

    A result that was loaded or unpickled no longer refers to its image; pass that as `image` to have it shown.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    page = Figure(dpi=_DPI, layout="constrained", facecolor="white")
    FigureCanvasAgg(page)
    _painter(result).compose(page, result, image)
    return page


def draw(axes: "Axes", result: Any, *, image: Any = None) -> None:
    """Draw the main panel of a result's picture on Matplotlib `axes`, with columns along x and rows along y."""
    _painter(result).draw(axes, result, image)


def picture(result: Any, format: str = "png", *, image: Any = None) -> bytes:
    """The content of a picture file."""
    check_choice(format, FORMATS, "format")
    content = io.BytesIO()
    figure(result, image=image).savefig(content, format=format, dpi=_DPI, **_UNDATED.get(format, {}))
    return content.getvalue()


def as_html(result: Any) -> str:
    """A result's picture above its measurements, for a notebook."""
    cell = 'style="text-align:left"'
    rows = (f"<tr><th {cell}>{html.escape(k)}</th><td {cell}>{html.escape(v)}</td></tr>" for k, v in summary(result))
    content = base64.b64encode(picture(result)).decode()
    shown = f'<img alt="{kind_of(result)}" style="max-width:100%" src="data:image/png;base64,{content}">'
    return f"<div>{shown}<table>{''.join(rows)}</table></div>"


def _painter(result: Any) -> Any:
    """A module with `compose(figure, result, image)` and `draw(axes, result, image)`."""
    return import_module(f"rimline.plot.{kind_of(result)}")
