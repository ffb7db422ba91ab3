from .._core.types import Array

class Scanner:
    def __init__(self, spellings: list[bytes], ids: list[int]) -> None: ...
    def scan(
        self, block: bytes, position: int, words: Array, log_probs: Array, backoffs: Array
    ) -> tuple[int, int]: ...
