"""From what someone typed to terms, and from terms to rows. `queries.search` puts them together."""
