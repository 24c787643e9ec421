"""The Merkle tree of RFC 6962 and the C2SP formats around it. Nothing here does I/O."""
