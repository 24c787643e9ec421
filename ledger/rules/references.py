"""Rules for what runs refer to: sources, manifests and bounds."""

from ledger.rules.fact_values import SignedEntry
from ledger.rules.facts import Changes, Facts, of_bound, of_manifest, of_source
from ledger.rules.proposal import Place, Proposal, Unchanged


def describe_source(facts: Facts, event: Proposal, place: Place) -> Changes:
    source = event.body["source"]
    if facts.source(source) == event.body:
        raise Unchanged("the source is already described so")
    return {of_source(source): event.body}


def register(facts: Facts, event: Proposal, place: Place) -> Changes:
    manifest = event.body["digest"]
    known = facts.names(manifest)
    names = sorted({*(known or ()), *event.body["names"]})
    if names == known:
        raise Unchanged("the manifest is already registered")
    return {of_manifest(manifest): names}


def state_bound(facts: Facts, event: Proposal, place: Place) -> Changes:
    earlier = facts.bound(event.body)
    if earlier and not facts.voided(earlier.signer, earlier.entry):
        raise Unchanged("the bound was stated before")
    return {of_bound(event.body): SignedEntry(event.signer, place.entry)}
