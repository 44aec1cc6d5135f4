import sys

from ukernel.cli import main

sys.exit(main())
