"""Action recognition for video files and cameras, on ordinary CPUs."""
