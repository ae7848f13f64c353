"""`python -m rimline` is the `rimline` command."""

from rimline.cli import main

raise SystemExit(main())
