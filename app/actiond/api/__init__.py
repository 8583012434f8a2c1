"""HTTP and WebSocket routes. A route parses, calls one function and returns."""
