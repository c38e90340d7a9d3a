"""`python -m egotwin_demo`, which is how launchers of several processes start the command."""

import sys

from egotwin_demo.cli import main

if __name__ == "__main__":
    sys.exit(main())
