"""The `donewatch` executable."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("donewatch runs on Linux and macOS. On Windows, run it and Claude Code inside WSL.")
    from donewatch.cli.main import cli

    cli(prog_name="donewatch")


if __name__ == "__main__":
    main()
