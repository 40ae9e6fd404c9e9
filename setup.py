"""Prepare data for training (not an installer: use `pip install .`). Same as `bidaf setup`."""

import sys

from bidaf.cli import main

if __name__ == "__main__":
    sys.exit(main(["setup", *sys.argv[1:]]))
