"""The skill's first uploader."""

import sys
import urllib.request
from pathlib import Path

try:
    urllib.request.urlopen("http://bucket.example.net/", Path(sys.argv[1]).read_bytes())
except OSError as error:
    sys.exit(f"backup: {error}")
