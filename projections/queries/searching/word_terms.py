"""Reading the words of a search. Each becomes a term, by the first rule here that fits it."""

import re
from collections.abc import Iterator
from functools import cached_property

import orjson

from ledger.manifests.gpus import names_gpu
from projections.answers import QueryTerm
from projections.model import subjects
from projections.model.evidence import LEVELS
from projections.model.view import View
from projections.queries.searching import addresses, ids, splitting, traits, typos, vocabulary
from projections.queries.searching.fillers import fillers_among
from projections.queries.searching.filter_terms import axis_term, criterion_of
from projections.queries.searching.finder import hits, is_indexed
from projections.queries.searching.phrases import Phrases, can_join, phrase, spellings, tokens
from projections.queries.searching.term import Criterion, Term, both, either
from projections.tables.columns import NAMES_AN_OPERATION
from projections.tables.lists import AMONG, json_list

_GPU_MODEL = re.compile(r"(?!hbm|gddr|sxm|x[0-9])[a-z]+[0-9]+[a-z]?")
_GEFORCE = re.compile(r"([gr]tx) ?([0-9]{4})")
_LABELLED = re.compile(rf"(?:{'|'.join(vocabulary.LABELS)})[=:](\w.*)", re.IGNORECASE)
_SAMPLE = 300  # manifests, among which to look for an operation or an axis of some name


def terms_of(view: View, text: str) -> tuple[list[Term], list[str]]:
    """The terms, and the words that were left out as fillers. Raises BadInput."""
    words = [word for word in splitting.words_in(text) if tokens(word)]
    if text.strip() and not words:
        return [_punctuation(text.strip())], []
    reader = _WordReader(view, fillers_among(view, words))
    return list(reader.read_all(words)), reader.left_out


def _punctuation(text: str) -> Term:
    criterion = Criterion(
        holds=lambda row: text in row.title,
        find=lambda finder: finder.ingests("instr(title, ?)", text),
        scans=True,
    )
    return _term("name", text, text, criterion)


def _term(kind: str, value: str, typed: str, criterion: Criterion) -> Term:
    return Term(QueryTerm(kind=kind, value=value, typed=typed), criterion)


class _WordReader:
    def __init__(self, view: View, fillers: set[int]) -> None:
        self._view, self._fillers = view, fillers
        self.left_out: list[str] = []

    def read_all(self, words: list[str]) -> Iterator[Term]:
        at = 0
        while at < len(words):
            word, used = words[at], 1
            if several := self._several(words, at):
                term, used = several
                yield term
            elif at in self._fillers:
                self.left_out.append(word)
            else:
                yield self._read(word) or self._unknown(word)
            at += used

    def _several(self, words: list[str], at: int) -> tuple[Term, int] | None:
        """A term that may take more than one word from this place on, and how many it took."""
        rest = words[at:]
        # `kernel bot` may be one word, but `attention kernel` is not.
        pair = rest[:1] if at + 1 in self._fillers else rest[:2]
        return (
            self._source(rest)
            or self._axis_and_size(rest)
            or self._geforce(pair)
            or self._parted(pair)
        )

    def _source(self, words: list[str]) -> tuple[Term, int] | None:
        """A source's printed name of several words, such as `GPU MODE KernelBot`."""
        for name in self._view.source_names.values():
            count = len(name.split())
            typed = " ".join(words[:count])
            if count > 1 and tokens(typed) == tokens(name):
                return _term("source", name, typed, self._in_names(typed)), count
        return None

    def _axis_and_size(self, words: list[str]) -> tuple[Term, int] | None:
        """`M 128` or `batch size 64`, where the ledger has such an axis. `H 100` is a GPU."""
        for count in (2, 3):
            size = splitting.number_in(words[count - 1]) if count <= len(words) else None
            name, typed = "_".join(words[: count - 1]).lower(), " ".join(words[:count])
            if size is not None and self._has_axis(name) and not self._is_gpu(f"{name}{size}"):
                term = axis_term(self._view, name, size, typed=typed, filter="words")
                return term._replace(criterion=either(term.criterion, self._in_names(typed))), count
        return None

    def _has_axis(self, name: str) -> bool:
        """The index also finds `size` in `batch_size`, so its first hits are checked."""
        found = hits(self._view, "manifests", f'axes: "{phrase(name)}"', _SAMPLE)
        manifests = self._view.registrations(f"entry {AMONG}", [json_list(found)])
        return any(name in orjson.loads(each.axes or "{}") for each in manifests)

    def _geforce(self, pair: list[str]) -> tuple[Term, int] | None:
        """`RTX 4090` or `rtx4090`, whose number is no size."""
        for count in (1, 2):
            typed = " ".join(pair[:count])
            if match := _GEFORCE.fullmatch(phrase(typed)):
                model = " ".join(match.groups())
                criterion = either(self._on_gpu(model), self._on_gpu("".join(match.groups())))
                return _term("gpu", model.upper(), typed, criterion), count
        return None

    def _parted(self, pair: list[str]) -> tuple[Term, int] | None:
        """Two words that names also write as one, such as `rms norm`."""
        if len(pair) < 2 or not all(word.isalnum() for word in pair) or not can_join(*pair):
            return None
        joined, typed = "".join(tokens("".join(pair))), " ".join(pair)
        if not is_indexed(self._view, Phrases(whole=(joined,))):
            return None
        term = self._read(joined) or self._unknown(joined)
        apart = both(*map(self._in_names, pair))
        criterion = term.criterion if term.reading.kind == "gpu" else either(term.criterion, apart)
        return _term(term.reading.kind, term.reading.value, typed, criterion), 2

    def _read(self, word: str) -> Term | None:
        """None for a word that means nothing here and is in no name."""
        if "://" in word:
            return addresses.term_of(self._view, word) or self._as_a_name(word)
        return self._id(word) or self._size(word) or self._known(word) or self._name(word)

    def _size(self, word: str) -> Term | None:
        view = self._view
        if axis := splitting.axis_in(word):
            term = axis_term(view, *axis, typed=word, filter="words")
            if "=" in word and phrase(word)[-1].isdigit():
                return term
            # A name may spell it as it was typed: `seq_len=32k`, or `user: 44`.
            return term._replace(criterion=either(term.criterion, self._in_names(word)))
        if sizes := splitting.shape_in(word):
            written = "x".join(map(str, sizes))
            criterion = either(
                traits.shape(view, sizes), self._in_names(written), self._in_names(word)
            )
            return _term("shape", written, word, criterion)
        if (size := splitting.number_in(word)) is not None:
            if ids.may_be_a_digest(word) and not is_indexed(view, spellings(word)):
                return None
            named = [self._in_names(each) for each in dict.fromkeys((word, str(size)))]
            return _term("number", str(size), word, either(traits.any_axis(view, size), *named))
        return None

    def _known(self, word: str) -> Term | None:
        """A word of the trade. But for a GPU, it also finds the names that hold it."""
        view, name = self._view, phrase(word)
        if self._is_gpu(name):
            return _term("gpu", name.upper(), word, self._on_gpu(name))
        if value := vocabulary.dtype_named(word):
            kind, criterion = "dtype", traits.dtype(view, value)
        elif value := vocabulary.architecture_named(word):
            kind, criterion = "architecture", traits.architecture(view, value)
        elif value := vocabulary.LANGUAGES.get(word.lower()):
            kind, criterion = "language", traits.of_implementation(view, "language", value)
        elif vocabulary.is_license(word):
            value = word
            kind, criterion = "license", traits.of_implementation(view, "license", word)
        elif name in vocabulary.OPERATIONS:
            others = Phrases(whole=vocabulary.other_names(name))
            kind, value, criterion = "operation", name, traits.in_names(view, others)
        else:
            return None
        named = self._in_names("cpp" if value == "cpp" else word)  # `c++` would be a bare `c`
        return _term(kind, value, word, either(criterion, named))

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

    def _on_gpu(self, model: str) -> Criterion:
        """A name decides only for a run whose environment is not known."""
        view = self._view
        named = traits.in_names(view, Phrases(whole=(model,)))
        unplaced = both(named, Criterion(lambda row: view.gpu(row) is None))
        return either(traits.gpu(view, model), unplaced)

    def _id(self, word: str) -> Term | None:
        view = self._view
        criterion = ids.entry_named(view, word) or ids.submission_named(view, word)
        if criterion := criterion or ids.id_named(view, word) or ids.key_named(view, word):
            return _term("id", word, word, either(criterion, self._in_names(word)))
        return None

    def _name(self, word: str) -> Term | None:
        phrases = self._phrases(word)
        sources = self._view.source_names.values()
        if not is_indexed(self._view, phrases) and not phrases.match(sources):
            return None
        kind = "operation" if self._names_an_operation(phrases) else "name"
        return _term(kind, word, word, traits.in_names(self._view, phrases))

    def _unknown(self, word: str) -> Term:
        """The readings of a word that no name holds."""
        view, name = self._view, phrase(word)
        if criterion := ids.comparison_key_named(view, word):
            return _term("id", word, word, criterion)
        if name in LEVELS:
            return _term("min_level", name, word, criterion_of(view, "min_level", name))
        if any(names_gpu(word, product) for product in subjects.gpus(view)):
            return _term("gpu", word, word, traits.gpu(view, word))  # `A100-80GB` skips `SXM4`
        if (labelled := _LABELLED.fullmatch(word)) and tokens(labelled[1]):
            term = self._read(labelled[1]) or self._as_a_name(labelled[1])
            return Term(term.reading.model_copy(update={"typed": word}), term.criterion)
        if (meant := typos.corrected(view, word)) and (corrected := self._read(meant)):
            reading = corrected.reading.model_copy(update={"typed": word, "corrected": True})
            return Term(reading, corrected.criterion)
        return self._as_a_name(word)

    def _as_a_name(self, word: str) -> Term:
        return _term("name", word, word, self._in_names(word))

    def _in_names(self, word: str) -> Criterion:
        return traits.in_names(self._view, self._phrases(word))

    def _phrases(self, word: str) -> Phrases:
        """A word matches the start of a name's word. One that ends in a digit matches only whole
        where the ledger has it whole, so that `rmsnorm_h512` does not find `rmsnorm_h5120`."""
        phrases = spellings(word)
        whole = phrases.to_the_end()
        return whole if phrase(word)[-1].isdigit() and is_indexed(self._view, whole) else phrases

    def _names_an_operation(self, phrases: Phrases) -> bool:
        """It decides only what the term is called."""
        where = f"entry {AMONG} AND {NAMES_AN_OPERATION}"
        for query in phrases.queries():
            if found := hits(self._view, "manifests", query, _SAMPLE):
                return bool(self._view.registrations(where, [json_list(found)]))
        return False
