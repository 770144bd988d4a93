"""The last release as a program, which runs on the packages that are installed here."""

import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

RELEASE = "1434133"


def released_program(folder: Path) -> Path:
    """Unpack the release into this folder, and return the path of its `labelthrift`."""
    command = ["git", "archive", RELEASE, "backend"]
    packed = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    program = folder / "backend" / "labelthrift-released"
    program.write_text(
        f"#!{sys.executable}\nfrom labelthrift.cli.main import main\n"
        'if __name__ == "__main__":\n    main()\n'
    )
    program.chmod(0o755)
    return program
