"""Where state is kept: records, bytes, and the broker for what may be lost."""
