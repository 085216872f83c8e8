"""The texts of a session as the index keeps them: sorted by what they are, and in chunks of bounded size."""

import msgspec

from donewatch.claude.entries import Message
from donewatch.notes.document import tool_line
from donewatch.search import tokens
from donewatch.text import clean

CHUNK_CHARACTERS = 1 << 18
"""Few conversations are longer. Those have several chunks, so that only the last changes as they grow."""
TOOL_FIELDS = ("edits", "calls")

ChunkRow = tuple[*tuple[str, ...], bytes]
"""A row of the full-text table: the folded text of each field, and then the chunk itself."""


class Chunk(msgspec.Struct, array_like=True):
    """Some whole messages. A file's first chunk has `about` and `place`, and the others have the rest."""

    about: list[str] = []
    """The title, the note, the start of the first prompt, and the numbers of the pull requests."""
    place: list[str] = []
    """The workspace, the branches, and the addresses of the pull requests."""
    typed: list[str] = []
    """What the user typed."""
    replies: list[str] = []
    """What Claude or a teammate wrote."""
    edits: list[str] = []
    """The tool calls that changed a file."""
    calls: list[str] = []
    """The other tool calls."""

    def add(self, message: Message) -> int:
        """Returns how many characters it has added."""
        if message.kind == "tool":
            field, text = self.edits if message.is_edit else self.calls, tool_line(message)
        elif message.is_searched:
            field, text = self.typed if message.is_the_users else self.replies, message.typed_text
        else:
            return 0
        field.append(clean(text))
        return len(text)

    def fields(self, *, with_tool_calls: bool) -> dict[str, list[str]]:
        return {name: getattr(self, name) for name in field_names(with_tool_calls=with_tool_calls)}

    def as_row(self) -> ChunkRow:
        return *map(tokens.for_the_index, msgspec.structs.astuple(self)), msgspec.msgpack.encode(self)


def field_names(*, with_tool_calls: bool) -> list[str]:
    return [name for name in Chunk.__struct_fields__ if with_tool_calls or name not in TOOL_FIELDS]
