"""What the tests and the benchmarks share: real processes on loopback, data, and made-up video."""
