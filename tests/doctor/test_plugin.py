"""`doctor` and the real client agree on whether the plugin of `install --instant` is enabled."""

import subprocess

from donewatch.claude.instant import PLUGIN
from tests.support import needs


def test_plugin_that_the_user_has_disabled_is_a_problem_and_the_fix_works(home):
    home.cli("install", "--no-service", "--instant")
    for action, is_reported in (("disable", True), ("enable", False)):
        command = [needs.claude(), "plugin", action, PLUGIN]
        environment = home.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        subprocess.run(command, env=environment, cwd=home.path, check=True, capture_output=True, timeout=60)
        said = home.cli("doctor", code=None).stdout
        assert ("the plugin is disabled" in said, f"claude plugin enable {PLUGIN}" in said) == (
            is_reported,
        ) * 2
