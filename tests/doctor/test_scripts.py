import pytest

from donewatch.doctor.hooks import programs_in


@pytest.mark.parametrize(
    ("script", "programs"),
    [
        ('A=1 rclone copy "$X" b: 2>&1 >>log | tee out; exec gzip', ["rclone", "tee", "gzip"]),
        ('# a comment; really\nif test -e "$(dirname x)"; then\n  cd x && ./y \\\n z\nfi', []),
        ('for f in a b; do echo "a; b" >&2; zstd $f; done', ["zstd"]),
        ("jq . <<END\nwords\nEND", ["jq"]),
        ("cut -d '|' -f1 | find . -exec true \\; -print", ["cut", "find"]),
        ("readonly a=1; getopts x y; hash mine && mine", ["mine"]),
        ("PATH=/opt:$PATH; mine", []),
        ('"$EDITOR" x; up() { true; }; up', []),
    ],
)
def test_programs_of_a_script(script, programs):
    assert list(programs_in(script)) == programs
