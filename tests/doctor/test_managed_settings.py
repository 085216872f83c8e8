"""An administrator's settings override the user's."""

import json

import pytest

from tests.support.records import append, prompt


@pytest.fixture
def doctor(home):
    home.cli("install", "--no-service", "--instant")
    home.write(prompt())
    folder = str(home.path / "managed")
    home.patch(
        f"import pathlib, donewatch.claude.settings as s\ns._MANAGED_FOLDER = pathlib.Path({folder!r})"
    )

    def run(files):
        for name, values in files.items():
            append(home.path / name, json.dumps(values).encode())
        return home.cli("doctor", code=None).stdout

    return run


USERS, MANAGED = ".claude/settings.json", "managed/managed-settings.json"
SKILLS = {"source": "skills-dir"}


def test_the_days_until_the_clean_up_are_the_administrators(doctor):
    later = "managed/managed-settings.d/20-legal.json"
    said = doctor(
        {name: {"cleanupPeriodDays": days} for name, days in ((USERS, 0), (MANAGED, 9), (later, 7))}
    )
    assert ("after 7 days" in said, "cleanupPeriodDays is 0" in said) == (True, False)


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"cleanupPeriodDays": 0}, "cleanupPeriodDays is 0"),
        ({"disableAllHooks": True}, "disableAllHooks is set"),
        ({"allowManagedHooksOnly": True}, "allowManagedHooksOnly is set"),
        ({"strictKnownMarketplaces": []}, "strictKnownMarketplaces is set"),
        ({"allowedMarketplaces": [{"source": "github", "repo": "a/b"}]}, "allowedMarketplaces is set"),
        ({"blockedMarketplaces": [SKILLS]}, "blockedMarketplaces is set"),
        ({"strictPluginOnlyCustomization": True}, "strictPluginOnlyCustomization is set"),
        ({"strictPluginOnlyCustomization": ["mcp", "skills"]}, "strictPluginOnlyCustomization is set"),
        ({"strictPluginOnlyCustomization": ["hooks"]}, "strictPluginOnlyCustomization is set"),
        ({"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}}, "CLAUDE_CODE_SKIP_PROMPT_HISTORY is set"),
    ],
)
def test_a_managed_setting_that_is_in_the_way_is_named(doctor, values, problem):
    said = doctor({USERS: {"cleanupPeriodDays": 99}, MANAGED: values})
    assert (f"{problem} in ~/{MANAGED}" in said, "your administrator's" in said) == (True, True)


@pytest.mark.parametrize(
    "files",
    [
        {MANAGED: {"strictKnownMarketplaces": [SKILLS], "blockedMarketplaces": [{"source": "github"}]}},
        {
            MANAGED: {"allowedMarketplaces": []},
            "managed/managed-settings.d/a.json": {"allowedMarketplaces": [SKILLS]},
        },
        {MANAGED: {"strictPluginOnlyCustomization": ["mcp"], "strictKnownMarketplaces": None}},
        {MANAGED: {"disableAllHooks": True}, "managed/managed-settings.d/a.json": {"disableAllHooks": False}},
        {USERS: {"strictPluginOnlyCustomization": True, "strictKnownMarketplaces": []}},
    ],
)
def test_a_setting_that_is_not_in_the_way_is_not_named(doctor, files):
    assert " is set in " not in doctor(files)


def test_the_way_out_is_named_and_no_check_contradicts_it(home, doctor):
    assert f"Add {json.dumps(SKILLS)} to it" in doctor({MANAGED: {"strictKnownMarketplaces": []}})
    home.write(prompt("/done"))
    said = doctor({"managed/managed-settings.d/a.json": {"strictPluginOnlyCustomization": True}})
    assert "use `donewatch mark`" in said
    assert [words for words in ("/done is ~", "instant:", "format drift") if words in said] == []
    said = home.cli("install", "--no-service").stdout
    assert ("use `donewatch mark`" in said, "Type /done" in said) == (True, False)
