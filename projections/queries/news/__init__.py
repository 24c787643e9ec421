"""The news: what `diff` finds across each commit, and the disputes, read from the latest back.

A `diff` of every commit would cost a whole ledger, and few commits hold news. So there are steps:

1. `watched` narrows the log to the runs that the filters concern.
2. `candidates` lists the entries that may have changed one of those, with the queries in `sql`.
3. `latest` asks `diff` what each candidate did change, until it has enough of each topic.
4. `items` turns each change into an item.

The first two steps only save time. They may let too much through, and never too little.
"""
