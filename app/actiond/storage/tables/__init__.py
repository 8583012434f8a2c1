"""The tables, in a module for each area. A change to one needs a migration: see `actiond.storage.migrations`."""
