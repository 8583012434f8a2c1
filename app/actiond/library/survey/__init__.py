"""Choose the few pictures of a video that are worth encoding. This runs in a decoder process, without any model."""
