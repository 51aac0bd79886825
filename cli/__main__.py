"""Let `python -m gibbscert.cli` run the command line."""

from . import main

if __name__ == "__main__":
    main()
