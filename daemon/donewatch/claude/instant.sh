# Written by `donewatch install --instant`. donewatch-checksum:
# shellcheck shell=sh
#
# Claude Code runs this for every prompt, which it passes as JSON on stdin. For /done it ends the
# turn before any request is sent, and the client still writes the marker. For any other prompt it
# prints nothing. It does not need donewatch to be installed.

export LC_ALL=C # Text is then handled as bytes, which is faster and accepts any input.

# An IDE puts blocks such as <ide_selection> before the typed text. If a closing tag is left after
# them, the selection itself held one, so the typed text cannot be told, and nothing is printed.
without_ide_blocks() {
  awk '{
    text = substr($0, index($0, "\"prompt\":\"") + 10)
    while (match(text, /^<ide_[a-z_]+>/)) {
      closing = "</" substr(text, 2, RLENGTH - 1) "\\n"
      if (!index(text, closing)) exit
      text = substr(text, index(text, closing) + length(closing))
    }
    if (!index(text, "</ide_")) print "\"prompt\":\"" substr(text, 1, 8000)
  }'
}

# Only the start of a prompt matters. The rest of a long one is read so that the client can finish
# writing it.
input=$(head -c 8192)

# A quote inside a JSON string is escaped, so no text in the prompt itself can match this.
case $input in
*'"prompt":"<ide_'*) input=$({ printf %s "$input" && cat; } | without_ide_blocks) ;;
*) [ "${#input}" -lt 8000 ] || cat >/dev/null ;;
esac
case $input in
*'"prompt":"/'*) typed=${input#*'"prompt":"/'} ;;
*) exit 0 ;;
esac

claude_folder=${CLAUDE_CONFIG_DIR:-$HOME/.claude}

# Is the prompt this command, alone or with a note? In JSON, a line break is \n and a tab is \t.
is_typed_alone() {
  case $typed in
  "$1"'"'* | "$1 "* | "$1"\\[nrt]*) note=${typed#"$1"} ;;
  *) return 1 ;;
  esac
  # A note that begins with a slash may be a second command that needs the model, as in "/done /review".
  ! printf '%s\n' "$note" | grep -Eq '^( |\\[nrt])+/'
}

# Is there a skill of this name in the given directory or above it?
has_project_skill() {
  directory=$2
  while [ ! -e "$directory/.claude/skills/$1/SKILL.md" ]; do
    case $directory in
    */*) directory=${directory%/*} ;;
    *) return 1 ;;
    esac
  done
}

for original in "$CLAUDE_PLUGIN_ROOT"/originals/*.md; do
  name=${original##*/}
  name=${name%.md}
  is_typed_alone "$name" || continue

  # An edited command file may have work for the model. So may a skill, which replaces the command.
  file=$claude_folder/commands/$name.md
  if [ -f "$file" ] && [ "$(cat "$file")" = "$(cat "$original")" ] &&
    [ ! -e "$claude_folder/skills/$name/SKILL.md" ] &&
    ! has_project_skill "$name" "$PWD" && ! has_project_skill "$name" "${CLAUDE_PROJECT_DIR-}"; then
    printf '{"continue":false,"stopReason":"Session marked %s."}\n' "$name"
  fi
done
exit 0
