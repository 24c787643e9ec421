"""Ed25519 keys, and the two things that they sign: DSSE envelopes and notes."""
