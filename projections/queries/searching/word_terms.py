"""Reading the words of a search. Each becomes a term, by the first rule here that fits it."""

import re
from collections.abc import Iterator
from functools import cached_property

from ledger.base.errors import BadInput
from projections.answers import QueryTerm
from projections.model import subjects
from projections.model.view import View
from projections.queries.filters import NUMBER, whole_number
from projections.queries.searching import ids, traits, typos, vocabulary
from projections.queries.searching.filter_terms import axis_term
from projections.queries.searching.finder import AMONG, hits, is_indexed, listed
from projections.queries.searching.phrases import Phrases, can_join, phrase, spellings, tokens
from projections.queries.searching.term import Term, Test, both, either
from projections.tables.columns import NAMES_AN_OPERATION

MOST_WORDS = 16
_TIMES = r"\s*[x×*]\s*"
_SHAPE = rf"{NUMBER}(?:{_TIMES}{NUMBER})+"
_AXIS = rf"(?P<name>[^\s=,]+)\s*=\s*(?P<size>-?{NUMBER})"
# These may have spaces in them. Anything else ends at a space.
_WORD = re.compile(
    rf"{_AXIS}(?=$|\s|[,;](?![0-9]))|(?:{_SHAPE}|entry\s+[0-9]+)(?=$|[\s,;])|[^\s,;]\S*", re.I
)
_GPU_MODEL = re.compile(r"(?!hbm|gddr|sxm|x[0-9])[a-z]+[0-9]+[a-z]?")
_SAMPLE = 300  # manifests, among which to look for an operation of that name


def terms_of(view: View, text: str) -> list[Term]:
    """Raises BadInput."""
    words = [match[0] for match in _WORD.finditer(text)]
    if len(words) > MOST_WORDS:
        raise BadInput(f"a search takes at most {MOST_WORDS} words")
    words = [word for word in words if tokens(word)]
    if text.strip() and not words:
        return [_punctuation(text.strip())]
    return list(_Reader(view).read_all(words))


def _punctuation(text: str) -> Term:
    test = Test(
        holds=lambda row: text in row.title,
        find=lambda finder: finder.ingests("instr(title, ?)", text),
        scans=True,
    )
    return _term("name", text, text, test)


def _term(kind: str, value: str, typed: str, test: Test) -> Term:
    return Term(QueryTerm(kind=kind, value=value, typed=typed), test)


class _Reader:
    def __init__(self, view: View) -> None:
        self._view = view

    def read_all(self, words: list[str]) -> Iterator[Term]:
        while words:
            if several := self._source(words) or self._parted(words):
                term, used = several
            else:
                term, used = self._read(words[0]) or self._unknown(words[0]), 1
            yield term
            words = words[used:]

    def _source(self, words: list[str]) -> tuple[Term, int] | None:
        """A source's printed name of several words, such as `GPU MODE KernelBot`."""
        for name in self._view.source_names.values():
            count = len(name.split())
            typed = " ".join(words[:count])
            if count > 1 and tokens(typed) == tokens(name):
                return _term("source", name, typed, self._in_names(typed)), count
        return None

    def _parted(self, words: list[str]) -> tuple[Term, int] | None:
        """Two words that names also write as one, such as `rms norm`."""
        pair = words[:2]
        if len(pair) < 2 or not all(word.isalnum() for word in pair) or not can_join(*pair):
            return None
        joined, typed = "".join(tokens("".join(pair))), " ".join(pair)
        if not is_indexed(self._view, Phrases(whole=(joined,))):
            return None
        term = self._read(joined) or self._unknown(joined)
        apart = both(*map(self._in_names, pair))
        test = term.test if term.reading.kind == "gpu" else either(term.test, apart)
        return _term(term.reading.kind, term.reading.value, typed, test), 2

    def _read(self, word: str) -> Term | None:
        """None for a word that means nothing here and is in no name."""
        return self._id(word) or self._size(word) or self._known(word) or self._name(word)

    def _size(self, word: str) -> Term | None:
        view = self._view
        if axis := re.fullmatch(_AXIS, word):
            size = whole_number(axis["size"])
            return axis_term(view, axis["name"], size, typed=word, filter="words")
        if re.fullmatch(_SHAPE, word, re.I):
            sizes = [whole_number(size) for size in re.split(_TIMES, word.lower())]
            written = "x".join(map(str, sizes))
            test = either(traits.shape(view, sizes), self._in_names(written), self._in_names(word))
            return _term("shape", written, word, test)
        if re.fullmatch(NUMBER, word):
            if ids.may_be_a_digest(word) and not is_indexed(view, spellings(word)):
                return None
            size = whole_number(word)
            named = [self._in_names(each) for each in dict.fromkeys((word, word.replace(",", "")))]
            return _term("number", str(size), word, either(traits.any_axis(view, size), *named))
        return None

    def _known(self, word: str) -> Term | None:
        """A word of the trade. But for a GPU, it also finds the names that hold it."""
        view, name = self._view, phrase(word)
        if self._is_gpu(name):
            return _term("gpu", name.upper(), word, self._on_gpu(name))
        if value := vocabulary.dtype_named(word):
            kind, test = "dtype", traits.dtype(view, value)
        elif value := vocabulary.architecture_named(word):
            kind, test = "architecture", traits.architecture(view, value)
        elif value := vocabulary.LANGUAGES.get(word.lower()):
            kind, test = "language", traits.of_implementation(view, "language", value)
        elif vocabulary.is_license(word):
            kind, value, test = "license", word, traits.of_implementation(view, "license", word)
        elif name in vocabulary.OPERATIONS:
            others = Phrases(whole=vocabulary.other_names(name))
            kind, value, test = "operation", name, traits.in_names(view, others)
        else:
            return None
        named = self._in_names("cpp" if value == "cpp" else word)  # `c++` would be a bare `c`
        return _term(kind, value, word, either(test, named))

    def _is_gpu(self, name: str) -> bool:
        """`h20` may count heads, so a model that the ledger lacks gives way to a name."""
        if not _GPU_MODEL.fullmatch(name):
            return False
        if name in self._gpu_tokens:
            return True
        return name in vocabulary.GPU_MODELS and not is_indexed(self._view, Phrases(whole=(name,)))

    @cached_property
    def _gpu_tokens(self) -> set[str]:
        return {token for product in subjects.gpus(self._view) for token in tokens(product)}

    def _on_gpu(self, model: str) -> Test:
        """A name decides only for a run whose environment is not known."""
        view = self._view
        named = traits.in_names(view, Phrases(whole=(model,)))
        unplaced = both(named, Test(lambda row: view.gpu(row) is None))
        return either(traits.gpu(view, model), unplaced)

    def _id(self, word: str) -> Term | None:
        view = self._view
        test = ids.entry_named(view, word) or ids.submission_named(view, word)
        if test := test or ids.id_named(view, word) or ids.key_named(view, word):
            return _term("id", word, word, either(test, self._in_names(word)))
        return None

    def _name(self, word: str) -> Term | None:
        phrases = self._phrases(word)
        sources = self._view.source_names.values()
        if not is_indexed(self._view, phrases) and not phrases.match(sources):
            return None
        kind = "operation" if self._names_an_operation(phrases) else "name"
        return _term(kind, word, word, traits.in_names(self._view, phrases))

    def _unknown(self, word: str) -> Term:
        if test := ids.comparison_key_named(self._view, word):
            return _term("id", word, word, test)
        if (meant := typos.corrected(self._view, word)) and (term := self._read(meant)):
            reading = term.reading.model_copy(update={"typed": word, "corrected": True})
            return Term(reading, term.test)
        return _term("name", word, word, self._in_names(word))

    def _in_names(self, word: str) -> Test:
        return traits.in_names(self._view, self._phrases(word))

    def _phrases(self, word: str) -> Phrases:
        """A word matches the start of a name's word. One that ends in a digit matches only whole
        where the ledger has it whole, so that `rmsnorm_h512` does not find `rmsnorm_h5120`."""
        phrases = spellings(word)
        whole = phrases.to_the_end()
        return whole if phrase(word)[-1].isdigit() and is_indexed(self._view, whole) else phrases

    def _names_an_operation(self, phrases: Phrases) -> bool:
        """It decides only what the term is called."""
        where = f"entry {AMONG} AND +{NAMES_AN_OPERATION}"
        for query in phrases.queries():
            if found := hits(self._view, "manifests", query, _SAMPLE):
                return bool(self._view.registrations(where, [listed(found)]))
        return False
