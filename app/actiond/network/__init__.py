"""Everything that connects to an address that a user named."""
