"""Whole elements out of Moab's XML, as people save it.

A saved file is seldom one well-formed document: it has prompts, several outputs, or a missing end. So the wanted
elements are cut out by their tags and parsed one by one. lxml's own recovery is not used, since it guesses in silence.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, TextIO

from lxml import etree

from ...model.errors import Code, Problem, quoted

Element = etree._Element  # pyright: ignore[reportPrivateUsage]

# Moab writes about 60 series of at most 64 KB each into one element.
LARGEST_ELEMENT = 32 << 20
_MOST_NODES = 20_000
_CHUNK = 1 << 18
# Longer than any token, so that none is split between two chunks.
_MARGIN = 1024

ROOT = "Data"
_TOKENS = r"""
    <(?: (?P<comment>!--) | (?P<doctype>!(?i:DOCTYPE)) | (?P<empty>Data\s{0,99}/>)
       | (?P<start>TAGS)(?=[\s/>]) | /(?P<end>TAGS)\s{0,99}> )
    | -(?P<uncomment>->)
    | E(?<=[\r\n>]E)RROR:(?P<error>[^\r\n<]{0,500})
"""
_START_TAG = re.compile(r"""(?P<body><(?>(?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')+))(?P<closed>/?)>""")
_PLACEHOLDER = re.compile(r"<[\w ]+>")
_HALF_A_TAG = re.compile(r"<[A-Za-z]*\s*\Z")
_POSITION = re.compile(r",? line \d+.*", re.DOTALL)
# Moab pads its prefix, which tells its errors from those of other programs.
_CLIENT_ERROR = re.compile(r"^ERROR:(?:  +\S| client timed out| user '.{1,99}' is not authorized)", re.MULTILINE)
_LONGEST_ERROR_OUTPUT = 8192


class Whole(NamedTuple):
    line: int
    element: Element


class Lost(NamedTuple):
    """Something that the text should hold, and does not."""

    line: int
    # For an element, this follows its name: "is cut off". Otherwise it is a whole clause.
    cause: str
    tag: str | None = None
    # What is left of the element.
    remains: str = ""


class Opened(NamedTuple):
    """The start of a document or a container."""

    line: int
    tag: str
    attributes: dict[str, str]


class Closed(NamedTuple):
    line: int
    tag: str


Part = Whole | Lost | Opened | Closed


def is_client_error(head: str) -> bool:
    """Whether this is what a Moab client prints in place of XML when it fails."""
    return len(head) <= _LONGEST_ERROR_OUTPUT and f"<{ROOT}" not in head and bool(_CLIENT_ERROR.search(head))


def outline(text: TextIO, tags: Collection[str], containers: Collection[str] = ()) -> Iterator[Part]:
    """Each element with one of these tags, and where the documents and containers around them start and end.

    The tags must not nest in each other. One element is in memory at a time, and a container never is.
    """
    cutter = _Cutter(containers)
    for token in _uncommented(_tokens(text, (*tags, *containers))):
        yield from cutter.take(token)
    if cutter.saw_xml:
        return
    if cutter.first_error is not None:
        raise Problem(Code.BAD_INPUT, f"Moab gave an error in place of XML: {cutter.first_error}. Run the query again.")
    raise Problem(Code.BAD_INPUT, "The text holds none of Moab's XML. Save the output of a query with --format=xml.")


class _Token(NamedTuple):
    # A group of _TOKENS; "text" between them; "last", the text that ends the input; or "endless", an open comment.
    kind: str
    line: int
    text: str
    value: str = ""


def _tokens(text: TextIO, tags: Collection[str]) -> Iterator[_Token]:
    pattern = re.compile(_TOKENS.replace("TAGS", "|".join(map(re.escape, (ROOT, *tags)))), re.VERBOSE)
    # The buffer's first character is already dealt with. It is there for the pattern to look back at.
    buffer, line = "\n", 1
    while True:
        chunk = text.read(_CHUNK)
        buffer += chunk
        done, settled = 1, len(buffer) - (_MARGIN if chunk else 0)
        for match in pattern.finditer(buffer, done):
            if match.start() >= settled:
                break
            yield _Token("text", line, buffer[done : match.start()])
            line += buffer.count("\n", done, match.start())
            kind = match.lastgroup or ""
            yield _Token(kind, line, match[0], match[kind])
            line += match[0].count("\n")
            done = match.end()
        settled = max(settled, done)
        yield _Token("text" if chunk else "last", line, buffer[done:settled])
        if not chunk:
            return
        line += buffer.count("\n", done, settled)
        buffer = buffer[settled - 1 :]


def _uncommented(tokens: Iterator[_Token]) -> Iterator[_Token]:
    for token in tokens:
        if token.kind != "comment":
            yield token
        elif not any(later.kind == "uncomment" or (later.kind == "error" and "-->" in later.text) for later in tokens):
            yield _Token("endless", token.line, "")
            yield _Token("last", token.line, "")


class _Fragment:
    """The text from a start tag on."""

    def __init__(self, start: _Token) -> None:
        self.tag, self.line = start.value, start.line
        self.parts: list[str] = []
        self.size = 0

    def add(self, text: str) -> None:
        if self.size <= LARGEST_ELEMENT:
            self.parts.append(text)
            self.size += len(text)


class _Cutter:
    def __init__(self, containers: Collection[str]) -> None:
        self._containers = containers
        self.saw_xml = False
        self.first_error: str | None = None
        self._fragment: _Fragment | None = None
        self._document_line: int | None = None
        # Once a document is known to lack its start or its end, its root need not say so again.
        self._start_lost = self._end_lost = False
        self._parser = etree.XMLParser(
            resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True, remove_pis=True
        )

    def take(self, token: _Token) -> Iterator[Part]:
        if token.kind == "doctype":
            raise Problem(Code.BAD_INPUT, f"Line {token.line} has a DOCTYPE, which Moab never writes. Remove it.")
        if token.kind == "empty" or (token.kind in ("start", "end") and token.value == ROOT):
            yield from self._interrupt()
            yield from self._root(token)
            return
        if token.kind == "end" and token.value in self._containers:
            yield from self._interrupt()
            yield Closed(token.line, token.value)
            return
        if token.kind == "start":
            yield from self._interrupt()
            self._fragment, self._end_lost = _Fragment(token), False
        if self._fragment:
            self._fragment.add(token.text)
        if token.kind == "end":
            yield self._close(token)
        elif token.kind == "error":
            error = quoted(token.value.strip(), 200)
            self.first_error = self.first_error or error
            yield Lost(token.line, f"Moab reported the error {error}, so output may be missing")
        elif token.kind == "endless":
            self._end_lost = True
            yield Lost(token.line, "a comment never ends, so nothing after it was read")
        elif token.kind == "last":
            yield from self._interrupt()
            yield from self._unfinished_document()
            if not self._end_lost and (half := _HALF_A_TAG.search(token.text)):
                yield Lost(token.line + token.text.count("\n", 0, half.start()), "the text is cut off in a tag")

    def _root(self, token: _Token) -> Iterator[Part]:
        if token.kind != "end":
            yield from self._unfinished_document()
        elif self._document_line is None and not self._start_lost:
            yield Lost(token.line, "a document ends that never began, so its first part may be missing")
        self._document_line = token.line if token.kind == "start" else None
        self._start_lost = self._end_lost = False
        self.saw_xml = True
        if token.kind != "end":
            yield Opened(token.line, ROOT, {})
        if token.kind != "start":
            yield Closed(token.line, ROOT)

    def _unfinished_document(self) -> Iterator[Lost]:
        if self._document_line is not None and not self._end_lost:
            self._end_lost = True
            yield Lost(self._document_line, "the document that starts here is cut off, so its last part may be missing")

    def _close(self, end: _Token) -> Whole | Lost:
        fragment, self._fragment = self._fragment, None
        self.saw_xml = True
        if fragment is None:
            self._start_lost = True
            return Lost(end.line, "has lost its start", end.value)
        return self._parse(fragment, "".join(fragment.parts))

    def _interrupt(self) -> Iterator[Part]:
        """Deal with an element that no end tag has closed."""
        fragment, self._fragment = self._fragment, None
        if fragment is None:
            return
        text = "".join(fragment.parts)
        if self._document_line is None and _PLACEHOLDER.match(text):
            return  # A banner's "ssh <user>@head1".
        self.saw_xml = True
        tag = _START_TAG.match(text)
        if tag and fragment.tag in self._containers:
            found = self._parse(fragment, f"{tag['body']}/>")
            if isinstance(found, Lost):
                yield found
            yield Opened(fragment.line, fragment.tag, dict(found.element.items()) if isinstance(found, Whole) else {})
            if tag["closed"]:
                yield Closed(fragment.line, fragment.tag)
        elif tag and tag["closed"]:
            yield self._parse(fragment, tag[0])
        else:
            self._end_lost = True
            yield Lost(fragment.line, "is cut off, and more may be missing after it", fragment.tag, text)

    def _parse(self, fragment: _Fragment, text: str) -> Whole | Lost:
        if len(text) > LARGEST_ELEMENT:
            cause = f"is larger than {LARGEST_ELEMENT >> 20} MiB"
        elif text.count("<") + text.count("=") > _MOST_NODES:
            cause = f"has over {_MOST_NODES:,} tags and attributes"
        else:
            try:
                return Whole(fragment.line, etree.fromstring(text.encode(errors="replace"), self._parser))
            except etree.XMLSyntaxError as error:
                # lxml counts lines from the start of the fragment, which would mislead.
                cause = f"is not well-formed XML: {quoted(_POSITION.sub('', error.msg).strip(), 100)}"
        return Lost(fragment.line, cause, fragment.tag, text)
