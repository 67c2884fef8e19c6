"""The same as `turn-models evaluate`. Run it with --help for the flags."""

import sys

from turn_models.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
