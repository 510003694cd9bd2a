import sys

from gpudiff.cli import main

sys.exit(main())
