"""The arguments that choose what to run."""

import argparse
from fnmatch import fnmatch


def parse_arguments(
    parser: argparse.ArgumentParser, names: list[str], default: list[str], sized: bool = True
) -> argparse.Namespace:
    """Adds every command's arguments, and turns patterns into names. Unless sized, scale and repeats may be None."""
    parser.add_argument("cases", nargs="*", default=default, help="names, or patterns such as solver-*")
    parser.add_argument("--scale", type=float, required=sized)
    parser.add_argument("--repeats", type=int, required=sized)
    arguments = parser.parse_args()
    for pattern in arguments.cases:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no case matches {pattern}; there are {', '.join(names)}")
    if any(number is not None and number <= 0 for number in (arguments.scale, arguments.repeats)):
        parser.error("the scale and the repeats must be positive")
    arguments.cases = [name for name in names if any(fnmatch(name, pattern) for pattern in arguments.cases)]
    return arguments
