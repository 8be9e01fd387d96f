"""Runs a command while a collector listens on port 4318."""

import subprocess
import sys

with subprocess.Popen([sys.executable, "-m", "promptgauge", "collect"], stderr=subprocess.PIPE, text=True) as collector:
    try:
        assert "Collecting at" in collector.stderr.readline()
        status = subprocess.run(sys.argv[1:]).returncode
    finally:
        collector.terminate()
        print(collector.stderr.read(), file=sys.stderr)
sys.exit(status)
