"""The log in a database, through eventsourcing, and the one path that appends to it."""
