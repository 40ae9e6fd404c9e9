import sys

from bidaf.cli import main

sys.exit(main())
