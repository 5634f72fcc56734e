import sys

from crossfind.app.cli.main import main

sys.exit(main())
