"""The library: videos and cameras' events, indexed once and then searched by text or by example."""
