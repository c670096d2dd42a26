"""What one reply with profiles was about: a whole type, or one credential. Only its content tells."""

from collections import defaultdict

from ...model.records import Fetched


class Reply:
    def __init__(self, is_of_whole_types: bool) -> None:
        self.is_of_whole_types = is_of_whole_types
        # By view. Those without a profile count too, as only a question about the type brings them.
        self.names: dict[str, set[str | None]] = defaultdict(set)
        # Each profile that could be read, with its credential's name.
        self.profiles: set[Fetched] = set()

    def fetched(self) -> set[Fetched]:
        return {each._replace(only_key=None) if self._is_whole(each.view) else each for each in self.profiles}

    def _is_whole(self, view: str) -> bool:
        return self.is_of_whole_types or len(self.names[view]) > 1
