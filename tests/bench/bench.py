"""Measures weir beside its peers. Start it with `make bench BENCH='ARGUMENTS'` or tests/bench/run.

A measure is a function marked @measure in a file measure_*.py here.
"""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

import measuring
import peers


def main():
    for file in sorted(Path(__file__).parent.glob("measure_*.py")):
        importlib.import_module(file.stem)
    listing = "\n".join(f"  {name:12} {run.__doc__}" for name, run in measuring.MEASURES.items())
    parser = argparse.ArgumentParser(prog="tests/bench/run", epilog="measures:\n" + listing,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="default: all")
    parser.add_argument("--rounds", type=float, default=1, metavar="FACTOR",
                        help="multiply each measure's number of rounds")
    parser.add_argument("--peers", metavar="LIST", help="only these, such as bwrap,pasta, or none")
    options = parser.parse_args()
    for name in set(options.measures) - set(measuring.MEASURES):
        parser.error(f"there is no measure {name}; try --help")

    print(f"Linux {platform.release()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    measuring.rounds_factor = options.rounds
    peers.prepare(options.peers)
    for name in options.measures or measuring.MEASURES:
        measuring.MEASURES[name]()
    return 1 if measuring.failures else 0


sys.exit(main())
