"""Events: what each type says, how one is signed and checked, and its entry in the log."""
