import sys

from crossfind.app.cli import main

sys.exit(main())
