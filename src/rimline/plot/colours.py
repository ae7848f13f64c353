"""One colour for each meaning, in every picture. Curves stand out on grey, also for colour-blind readers."""

CURVE = "#ffd000"
CONTROL = "#ff7f2a"
START = "#4dd2ff"
ALTERNATIVE = "#e58cff"
CLICK = "#3ddc97"
AVOID = "#ff4d4d"
NO_IMAGE = "#33363b"
#: For graphs on white.
INK, CHOSEN = "#1f5f99", "#d9480f"
#: For objects and classes, in turn.
SERIES = ("#3987d6", "#f28e2b", "#3fb36b", "#e15759", "#b07ad9", "#2cc5c9", "#edc948", "#ff8fc1", "#9c755f", "#a5c93d")


def series(index: int) -> str:
    return SERIES[index % len(SERIES)]
