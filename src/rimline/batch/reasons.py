"""A failure as one line of plain text."""

import warnings


def reason(error: BaseException) -> str:
    """What went wrong. Errors that rimline raises for bad input speak for themselves; any other names its type."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = "there is not enough memory; crop the image, or choose a slice"
    elif isinstance(error, ValueError | TypeError | OSError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    return one_line(text)


def quiet_readers() -> None:
    """For a process of our own: what matters of these libraries' warnings, `read` reports as an error or a note."""
    warnings.filterwarnings("ignore", module="pydicom|PIL|nibabel|highdicom")


def one_line(text: str) -> str:
    """Text with no line breaks, and nothing that a terminal would take for a command."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
