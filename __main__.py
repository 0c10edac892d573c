"""`python -m skysieve` is the `skysieve` command, for where nothing can be installed."""

from .cli.main import main

raise SystemExit(main())
