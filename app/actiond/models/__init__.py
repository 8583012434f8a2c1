"""The model interface, the catalog, and a folder for each family."""
