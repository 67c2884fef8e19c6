"""The same as `turn-models train`. Run it with --help for the flags."""

import sys

from turn_models.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
