"""Train a reader. Same as `bidaf train`."""

import sys

from bidaf.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
