"""Score a reader on question files. Same as `bidaf test`."""

import sys

from bidaf.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
