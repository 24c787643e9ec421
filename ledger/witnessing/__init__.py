"""The C2SP formats of witnessing: requests, policies and cosigned checkpoints. No I/O."""
