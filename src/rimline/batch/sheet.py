"""The contact sheet of a batch: one HTML file that needs no other, no script and no network."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from rimline.batch.single import Outcome
from rimline.io.atomic import atomic
from rimline.plot.thumbnails import FOUND, REFERENCE

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ margin: 0; background: #16181c; color: #e8e8e8; font: 14px/1.4 system-ui, sans-serif }}
header {{ position: sticky; top: 0; z-index: 1; padding: 10px 16px; background: #16181c; display: flex;
  flex-wrap: wrap; gap: 4px 24px; align-items: baseline }}
h1 {{ margin: 0; font-size: 18px }}
section {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(220px, 1fr)); gap: 12px;
  margin: 0 16px 12px; content-visibility: auto; contain-intrinsic-size: auto 6000px }}
figure {{ margin: 0; background: #24272d; border-radius: 6px; overflow: hidden }}
svg {{ display: block; width: 100%; aspect-ratio: 1; background: #000 }}
figcaption {{ padding: 8px 10px; overflow-wrap: anywhere }}
figcaption > * {{ display: block }}
figcaption span {{ color: #b4b8c0 }}
em {{ font-style: normal; font-weight: 600; color: #ff8a80 }}
body:has(#contours:not(:checked)) path {{ display: none }}
</style>
<header>
<h1>{title}</h1>
<span>{totals}; the least certain first</span>
<label><input type="checkbox" id="contours" checked> contours: {key}</label>
</header>
<main>
"""
# A browser lays out only the sections in view. The number divides into rows of 1 to 6, 8, 10 and 12.
_SECTION = 120


def write_sheet(
    path: Path, title: str, statuses: Mapping[str, int], mean_dice: float | None, cards: Iterable[tuple[str, Outcome]]
) -> None:
    """Write one card for each named outcome, in the order given."""
    totals = ", ".join(f"{count} {status}" for status, count in statuses.items())
    key = f'<b style="color:{FOUND}">found</b>'
    if mean_dice is not None:
        totals, key = f"{totals}; mean Dice {mean_dice:.3f}", f'{key}, <b style="color:{REFERENCE}">reference</b>'
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as page:
        page.write(_HEAD.format(title=escape(title), totals=escape(totals), key=key) + "<section>\n")
        for index, card in enumerate(cards):
            page.write("</section>\n<section>\n" * (index > 0 and index % _SECTION == 0) + _card(*card))
        page.write("</section>\n</main>\n</html>\n")


def _card(name: str, outcome: Outcome) -> str:
    row = outcome.row
    status = "" if row["status"] == "ok" else f"<em>{escape(row['status'])}</em>"
    scores = ", ".join(f"{word} {row[word.lower()]:.2f}" for word in ("certainty", "Dice") if word.lower() in row)
    lines = "".join(f"<span>{escape(line)}</span>" for line in (outcome.caption, scores) if line)
    return f"<figure>{outcome.view}<figcaption><b>{escape(name)}</b>{status}{lines}</figcaption></figure>\n"
