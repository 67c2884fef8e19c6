import sys

from turn_models.cli.main import main

sys.exit(main())
