"""What callers send and are told: options, results and messages."""
