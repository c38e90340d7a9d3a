"""`python app.py` is `egotwin app`."""

import sys

from egotwin_demo.cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
