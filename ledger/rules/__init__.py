"""The one rule book: may this signer append this event now? No I/O, no clock, no projection."""
