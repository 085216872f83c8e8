"""Keeps Obsidian's plugins from running the text of a note. CommonMark takes all of that for harmless.

| who runs it           | what                                                       | it becomes      |
| Templater             | `<% … %>` anywhere, even in code, and as it is displayed   | `< % … %>`      |
| Dataview              | a code span or block that begins with `=` or `$=`          | `\\=` or `\\$=`   |
| Dataview, Mermaid, …  | a fence with the plugin's name for its language            | a plain fence   |
"""

import re

# A viewer drops the backslash of `<\%`, and Templater also looks at what is displayed.
_TEMPLATE = re.compile(r"<(?=\\?%)")
_BEFORE_A_QUERY = re.compile(r"[\s\ufeff]*+(?=\$?=)")
_MAY_HOLD_A_QUERY = re.compile(r"`[\s\ufeff>]*+\$?=")
_BEFORE_CODE_IN_A_VALUE = re.compile(r"`[\s\ufeff]*+(?=\$?=)|``(?=`)|~~(?=~)")
_BLANK = re.compile(r"[\s\ufeff]*")

_LANGUAGES = """
    ada apache applescript asm astro awk bash bat batch bibtex c c# c++ cc cfg clj clojure cmake cmd cobol
    coffee conf console cpp crystal cs csharp css csv cu cuda d dart diff docker dockerfile dotenv ejs
    elixir elm env erb erlang ex f# fish fortran fsharp gdscript gherkin git gitignore gleam glsl go golang
    gql gradle graphql groovy h haml handlebars haskell hcl hlsl hpp hs html http ini java javascript jinja
    jinja2 jq js json json5 jsonc jsonl jsx julia kotlin kt latex less liquid lisp log lua make makefile
    markdown matlab md mdx mysql nasm nginx nim nix objc objective-c objectivec ocaml pascal patch perl php
    plain plaintext plsql postgresql powershell prisma prolog properties proto protobuf ps1 psql pug pwsh py
    pycon python python3 r racket razor rb regex rs rst ruby rust sass scala scheme scss sh shell
    shell-session solidity sql sqlite svelte swift systemd tcl terraform tex text tf toml ts tsv tsx twig
    txt typescript vb vbnet verilog vhdl vim vue wasm wgsl xml yaml yml zig zsh
"""
_HIGHLIGHTED = frozenset(_LANGUAGES.split())


def without_templates(text: str) -> str:
    return _TEMPLATE.sub("< ", text)


def may_hold_a_query(text: str) -> bool:
    return _MAY_HOLD_A_QUERY.search(text) is not None


def without_query(code: str) -> str:
    """`code` is the text of a code span, or the first line of a code block that is not blank."""
    blank = _BEFORE_A_QUERY.match(code)
    return f"{blank[0]}\\{code[blank.end() :]}" if blank else code


def is_blank(line: str) -> bool:
    return _BLANK.fullmatch(line) is not None


def fence_language(info: str) -> str:
    """What may stay of the words after an opening fence. Plugins take their settings from there too."""
    language = info.strip().partition(" ")[0]
    return language if language.lower() in _HIGHLIGHTED else ""


def harmless_value(text: str) -> str:
    """For the front matter, whose values Dataview shows as Markdown in its tables."""
    return _BEFORE_CODE_IN_A_VALUE.sub(r"\g<0>\\", without_templates(text))


def acceptable_tag(tag: str) -> str:
    """Obsidian refuses a tag that holds a dot, or only digits."""
    return f"_{tag}" if tag.isdigit() else tag.replace(".", "-")
