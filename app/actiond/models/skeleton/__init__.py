"""Actions from poses: BlazePose, a tracker, and a graph convolutional network."""
