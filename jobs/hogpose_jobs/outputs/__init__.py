"""What a job writes: the table, and pictures of what it found."""
