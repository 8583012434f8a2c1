"""Timings, soak runs, full accuracy runs, and the scripts that fit the numbers in `models/`."""

import argparse


def chosen(description, *checks):
    """Those of `checks` that the command line names."""
    by_name = {check.__name__: check for check in checks}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checks", nargs="+", choices=by_name)
    return [by_name[name] for name in parser.parse_args().checks]
