"""The `actiond` command."""

import os


def main() -> None:
    # Each worker is one thread on one core; NumPy's own pool would only fight them for it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from actiond.cli import app  # imported late: every decoder process runs this module's top level too

    app()


if __name__ == "__main__":
    main()
