"""The audit of sources: each run against the row of the file that it cites.

`job` goes through the files. For each, `rereading` reads it again in the ways that its ingests need
(`attempts`, `guesses`), `pairing` finds what each cited row gives, and `judge` compares that with
the ingest. `omissions` then looks for rows whose runs the ledger lacks.
"""
