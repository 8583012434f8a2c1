"""Open, guard, decode and sample video by time. Knows no model."""
