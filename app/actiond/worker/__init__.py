"""The worker process: it takes work, owns cameras and runs chores."""
