"""What a job remembers between runs, and what it works out from that."""
