"""Events in, answers out.

`rows` turns each entry into insert-only rows, `database` keeps them in step with the log, and
`view` reads them as of one tree size. Ranks, records, levels and flags are never stored: they are
pure functions (`ranking`, `evidence`) of one group's rows, computed on each read.
"""
