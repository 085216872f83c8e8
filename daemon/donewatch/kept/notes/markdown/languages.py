"""The names that a fence in a note may keep, because they only choose how it is highlighted."""

_NAMES = """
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
HIGHLIGHTED = frozenset(_NAMES.split())
