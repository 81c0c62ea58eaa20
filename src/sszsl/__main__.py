import sys

from sszsl.cli import main

sys.exit(main())
